package dev.ballast.binding;

import dev.ballast.binding.topology.CpuSet;
import dev.ballast.binding.topology.HostLayout;
import dev.ballast.binding.topology.HostLayout.NumaNode;
import dev.ballast.binding.topology.HostLayout.PciFunction;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Generated hosts: their layouts, their sysfs trees and what their tools print. None is a recording. */
public final class Machines {
    public static final String NPU = "0x19e5:0xd802";
    public static final String GPU = "0x10de:0x2330";

    /** The Kunpeng's cards hang in pairs off every other node. */
    public static final List<String> KUNPENG_BUSES = Stream.of("c1", "c2", "81", "82", "01", "02", "41", "42")
            .map(Machines::bus)
            .toList();

    private Machines() {}

    public static String bus(String number) {
        return "0000:" + number + ":00.0";
    }

    /** 192 cores in 4 sockets and 8 nodes, with 8 cards and one other function of the same vendor. */
    public static HostLayout kunpeng() {
        List<PciFunction> pci = new ArrayList<>(List.of(new PciFunction(bus("75"), "0x19e5:0xa250", 1)));
        int[] nodes = {6, 6, 4, 4, 0, 0, 2, 2};
        for (int card = 0; card < nodes.length; card++) {
            pci.add(new PciFunction(KUNPENG_BUSES.get(card), NPU, nodes[card]));
        }
        return layout(192, cpu -> cpu / 24, cpu -> cpu / 48, cpu -> cpu, pci);
    }

    /** The functions give each CPU's node, socket and core. */
    public static HostLayout layout(
            int cpus, IntUnaryOperator node, IntUnaryOperator socket, IntUnaryOperator core, List<PciFunction> pci) {
        List<NumaNode> nodes = group(cpus, node).stream()
                .map(set -> new NumaNode(node.applyAsInt(set.first()), set))
                .toList();
        return new HostLayout(CpuSet.parse("0-" + (cpus - 1)), nodes, group(cpus, socket), group(cpus, core), pci);
    }

    private static List<CpuSet> group(int cpus, IntUnaryOperator key) {
        Map<Integer, CpuSet> groups = new TreeMap<>();
        IntStream.range(0, cpus).forEach(cpu -> groups.merge(key.applyAsInt(cpu), CpuSet.of(cpu), CpuSet::or));
        return List.copyOf(groups.values());
    }

    public static Path writeSysfs(Path root, HostLayout layout) {
        write(root.resolve("devices/system/cpu/online"), layout.online());
        layout.nodes()
                .forEach(node -> write(root.resolve("devices/system/node/node" + node.id() + "/cpulist"), node.cpus()));
        writeSiblings(root, layout.sockets(), "core_siblings_list");
        writeSiblings(root, layout.cores(), "thread_siblings_list");
        for (PciFunction function : layout.pci()) {
            Path folder = root.resolve("bus/pci/devices/" + function.address());
            write(folder.resolve("numa_node"), function.node());
            write(folder.resolve("vendor"), function.model().substring(0, 6));
            write(folder.resolve("device"), function.model().substring(7));
        }
        return root;
    }

    private static void writeSiblings(Path root, List<CpuSet> groups, String file) {
        for (CpuSet group : groups) {
            group.stream()
                    .forEach(cpu -> write(root.resolve("devices/system/cpu/cpu" + cpu + "/topology/" + file), group));
        }
    }

    public static Path write(Path file, Object line) {
        try {
            Files.createDirectories(file.getParent());
            return Files.writeString(file, line + "\n");
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    /** The devices' part of {@code npu-smi info}, for these of the Kunpeng's cards. */
    public static String npuInfo(int... cards) {
        StringBuilder table = new StringBuilder("""
                | NPU   Name | Health       | Power(W)  |
                | Chip       | Bus-Id       | AICore(%) |
                +============+==============+===========+
                """);
        for (int card : cards) {
            table.append("| %d  910B3 | OK | 90.0 |\n| 0 | %s | 0 |\n+===+\n"
                    .formatted(card, KUNPENG_BUSES.get(card).toUpperCase(Locale.ROOT)));
        }
        return table.toString();
    }

    public static String npuProcesses(String... rows) {
        return "| NPU     Chip | Process id | Process name | Process memory(MB) |\n+===+\n" + String.join("", rows);
    }

    public static String npuProcess(int card, Object pid, String name, int memoryMb) {
        return "| %d     0 | %s | %s | %d |\n".formatted(card, pid, name, memoryMb);
    }
}

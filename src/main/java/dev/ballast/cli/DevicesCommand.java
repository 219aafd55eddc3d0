package dev.ballast.cli;

import static java.util.Objects.requireNonNull;

import dev.ballast.binding.node.DeviceTools;
import dev.ballast.binding.node.Launcher;
import dev.ballast.binding.tools.DeviceProcess;
import dev.ballast.binding.tools.Inventory;
import dev.ballast.binding.tools.Lscpu;
import dev.ballast.binding.tools.ToolOutputs;
import dev.ballast.binding.topology.Allotment;
import dev.ballast.binding.topology.Allotment.Slice;
import dev.ballast.binding.topology.Allotter;
import dev.ballast.binding.topology.CpuSet;
import dev.ballast.binding.topology.Device;
import dev.ballast.binding.topology.HostLayout;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import dev.ballast.platform.text.Texts;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;
import tools.jackson.databind.json.JsonMapper;

/** Shows the devices, the cores that each would get, and the processes on them. It changes nothing. */
@Command(
        name = "devices",
        description = "Show this host's accelerators and the cores that each gets.",
        sortOptions = false)
final class DevicesCommand implements Runnable {
    private static final int LARGEST_FILE = 4 << 20;

    @Option(
            names = "--from",
            paramLabel = "FILE",
            arity = "1..*",
            description =
                    "Read saved outputs of npu-smi, nvidia-smi, rocm-smi or amd-smi ('-': standard input). Add lscpu's, or --sysfs, to see the allotment.")
    private List<Path> from = new ArrayList<>();

    @Option(
            names = "--allowed",
            paramLabel = "CPUS",
            description =
                    "Allot for this cpuset, such as 0-47. By default this process's own, or all CPUs with --from or --sysfs.")
    private @Nullable String allowed;

    @Mixin
    private HostOptions host;

    @Spec
    private CommandSpec spec;

    private final List<String> notes = new ArrayList<>();
    private @Nullable HostLayout layout;

    /** {@code devices} and {@code processes} are as the tools state them. {@code allotment} is empty without a layout. */
    record Report(List<Device> devices, List<Slice> allotment, List<DeviceProcess> processes, List<String> notes) {}

    @Override
    public void run() {
        if (from.isEmpty() || host.hasOwnSysfs()) {
            layout = host.sysfs().layout();
        }
        Inventory inventory = from.isEmpty() ? askTools() : readSaved();
        notes.addAll(inventory.notes());
        List<Slice> slices = allot(inventory.devices());
        Report report = new Report(
                inventory.devices(),
                slices,
                inventory.processes(),
                notes.stream().distinct().toList());
        PrintWriter out = spec.commandLine().getOut();
        if (host.json) {
            out.println(JsonMapper.shared().writerWithDefaultPrettyPrinter().writeValueAsString(report));
        } else {
            DeviceTables.print(inventory, slices, out);
            report.notes().forEach(note -> spec.commandLine().getErr().println("ballast: " + note));
        }
        out.flush();
    }

    private Inventory askTools() {
        DeviceTools tools = DeviceTools.find(host.programs(), host.vendors(), requireNonNull(layout));
        notes.addAll(tools.devices().notes());
        return tools.processes();
    }

    private Inventory readSaved() {
        ToolOutputs outputs = new ToolOutputs();
        List<String> layouts = new ArrayList<>();
        for (Path file : from) {
            try {
                String text = text(file);
                Optional<HostLayout> listed = Lscpu.read(text);
                if (listed.isEmpty()) {
                    outputs.read(text);
                    continue;
                }
                // Bug reports hold lscpu's output and the tools' in one text.
                if (ToolOutputs.recognises(text)) {
                    outputs.read(text);
                } else {
                    layouts.add(file.toString());
                }
                if (!host.hasOwnSysfs()) {
                    layout = listed.get();
                    notes.add(Lscpu.CAVEAT);
                }
            } catch (Refusal refused) {
                throw new Refusal(refused.kind(), "%s: %s", file, refused.getMessage());
            }
        }
        if (layouts.size() == from.size()) {
            throw Refusal.invalid(
                    "%s: lscpu lists no devices; add an output of npu-smi, nvidia-smi, rocm-smi or amd-smi",
                    Words.list(layouts));
        }
        return (layout == null ? outputs : outputs.on(layout)).inventory();
    }

    private List<Slice> allot(List<Device> devices) {
        if (layout == null || devices.isEmpty()) {
            return List.of();
        }
        CpuSet own = from.isEmpty() && !host.hasOwnSysfs() ? Launcher.allowedCpus() : layout.online();
        Allotment allotment =
                new Allotter(devices, layout, host.mode).allot(allowed == null ? own : CpuSet.parse(allowed));
        notes.addAll(allotment.notes());
        return allotment.slices();
    }

    private static String text(Path file) {
        try (InputStream in = file.toString().equals("-") ? System.in : Files.newInputStream(file)) {
            byte[] bytes = in.readNBytes(LARGEST_FILE + 1);
            if (bytes.length > LARGEST_FILE) {
                throw Refusal.tooLarge("over %d bytes is more than a device tool prints", LARGEST_FILE);
            }
            return Texts.decode(bytes);
        } catch (NoSuchFileException missing) {
            throw Refusal.invalid("there is no such file");
        } catch (IOException unreadable) {
            throw Refusal.invalid("cannot be read: %s", unreadable);
        }
    }
}

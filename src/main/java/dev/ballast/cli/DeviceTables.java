package dev.ballast.cli;

import dev.ballast.binding.tools.DeviceProcess;
import dev.ballast.binding.tools.Inventory;
import dev.ballast.binding.topology.Allotment.Slice;
import dev.ballast.binding.topology.Device;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** What {@code ballast devices} prints. A column that no row has a value for is left out. */
final class DeviceTables {
    private DeviceTables() {}

    static void print(Inventory inventory, List<Slice> slices, PrintWriter out) {
        List<Table> tables = new ArrayList<>();
        if (!inventory.devices().isEmpty()) {
            tables.add(devices(inventory.devices()));
        }
        if (!slices.isEmpty()) {
            tables.add(allotment(slices));
        }
        if (!inventory.processes().isEmpty()) {
            tables.add(processes(inventory.processes()));
        }
        for (int index = 0; index < tables.size(); index++) {
            if (index > 0) {
                out.println();
            }
            tables.get(index).withoutEmptyColumns().print(out);
        }
        if (inventory.listsProcesses() && inventory.processes().isEmpty()) {
            out.println((tables.isEmpty() ? "" : "\n") + "No process is listed on a device.");
        }
    }

    static @Nullable String commas(@Nullable List<Integer> numbers) {
        return numbers == null || numbers.isEmpty()
                ? null
                : numbers.stream().map(String::valueOf).collect(Collectors.joining(","));
    }

    static String lowerCase(Enum<?> value) {
        return value.name().toLowerCase(Locale.ROOT);
    }

    private static Table devices(List<Device> devices) {
        Table table = new Table(
                "Device", "Name", "Card", "Chip", "Logical", "Physical", "PCI address", "Tool's CPUs", "Tool's nodes");
        for (Device each : devices) {
            table.row(
                    each.id(),
                    each.name(),
                    each.card(),
                    each.chip(),
                    each.logical(),
                    each.physical(),
                    each.bus(),
                    each.cpus(),
                    commas(each.numaNodes()));
        }
        return table;
    }

    private static Table allotment(List<Slice> slices) {
        Table table = new Table("Device", "Gets CPUs", "Count", "Nodes", "Local CPUs", "Locality");
        for (Slice each : slices) {
            table.row(
                    each.device(),
                    each.cpus(),
                    each.cpus().size(),
                    commas(each.nodes()),
                    each.localCpus(),
                    lowerCase(each.locality()));
        }
        return table;
    }

    private static Table processes(List<DeviceProcess> processes) {
        Table table = new Table("Pid", "In container", "Name", "Device", "Card", "Chip", "PCI address", "Memory (MB)");
        for (DeviceProcess each : processes) {
            table.row(
                    each.pid(),
                    each.containerPid(),
                    each.name(),
                    each.device(),
                    each.card(),
                    each.chip(),
                    each.bus(),
                    each.memoryMb());
        }
        return table;
    }
}

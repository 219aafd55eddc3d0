package dev.ballast.binding.tools;

import dev.ballast.binding.topology.Device;
import dev.ballast.binding.topology.HostLayout;
import dev.ballast.binding.topology.HostLayout.DriverNode;
import dev.ballast.binding.topology.Vendor;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Takes outputs of the vendors' tools, whichever they are, and joins what they say about each device. */
public final class ToolOutputs {
    private static final int MOST_ROWS = 1024;
    private static final Pattern ERROR = Pattern.compile(
            "(?i)not support|unsupported|fail|error|invalid|not found|no devices|denied|cannot|unable|must input|not initiali");

    private final Statements all = new Statements();
    private @Nullable HostLayout host;

    public static boolean recognises(String output) {
        return !layoutsOf(Text.of(output), new Statements()).isEmpty();
    }

    /** Starts from devices that are known already, so that a list of processes alone can be matched to them. */
    public ToolOutputs about(List<Device> devices) {
        devices.stream().map(DeviceRow::of).forEach(all.listed::add);
        return this;
    }

    /** Lets sysfs give AMD's GPUs the runtime's order and UUIDs, which older tools do not print. */
    public ToolOutputs on(HostLayout layout) {
        host = layout;
        return this;
    }

    /** Refuses an output that holds only an error, or whose layout is not known. Nothing of it is kept then. */
    public ToolOutputs read(String output) {
        Text text = Text.of(output);
        Statements found = new Statements();
        List<OutputReader> layouts = layoutsOf(text, found);
        if (layouts.isEmpty()) {
            throw unknown(text);
        }
        layouts.forEach(layout -> feed(layout, text));
        if (found.listed.isEmpty() && found.placed.isEmpty() && !found.listsProcesses) {
            throw Refusal.invalid("the output lists no devices: '%.200s'", text.firstLine());
        }
        if (found.listed.size() + found.placed.size() > MOST_ROWS) {
            throw Refusal.tooLarge("the output has over %d rows of devices, which no host has", MOST_ROWS);
        }
        all.addAll(found);
        return this;
    }

    /** For a query that a host may not support: what {@link #read} would refuse becomes a note. */
    public ToolOutputs tryRead(String source, String output) {
        try {
            read(output);
        } catch (Refusal refused) {
            all.notes.add(source + " was not used: " + refused.getMessage());
        }
        return this;
    }

    public Inventory inventory() {
        List<String> notes = new ArrayList<>(all.notes);
        List<DeviceRow> chips = List.of();
        for (Vendor vendor : Vendor.values()) {
            List<DeviceRow> found = join(vendor, notes);
            if (chips.isEmpty()) {
                chips = found;
            } else if (!found.isEmpty()) {
                notes.add("the devices of " + vendor.tool() + " were left out, as one vendor counts on a host");
            }
        }
        if (host != null && !chips.isEmpty() && chips.get(0).vendor == Vendor.AMD) {
            addDriverNodes(chips, host, notes);
        }
        List<Device> devices = number(chips);
        List<DeviceProcess> processes = new ArrayList<>();
        for (Statements.Use use : all.uses) {
            processes.add(process(use, chips, devices));
        }
        List<Device> byId =
                devices.stream().sorted(Comparator.comparingInt(Device::id)).toList();
        return new Inventory(byId, processes, all.listsProcesses, notes);
    }

    private static List<OutputReader> layoutsOf(Text text, Statements found) {
        return Stream.of(
                        new NpuMapping(found),
                        new NpuOverview(found),
                        new NpuCards(found),
                        new NvidiaQuery(found),
                        new NvidiaOverview(found),
                        new RocmReport(found),
                        new AmdReport(found),
                        new TopologyMatrix(found))
                .filter(layout -> layout.recognises(text))
                .toList();
    }

    private static void feed(OutputReader layout, Text text) {
        for (int index = 0; index < text.lines().size(); index++) {
            try {
                layout.read(text.lines().get(index));
            } catch (Refusal refused) {
                throw Refusal.malformed(
                        "line %d has a layout that Ballast does not know: %s", index + 1, refused.getMessage());
            }
        }
        layout.finish();
    }

    private static Refusal unknown(Text text) {
        if (text.firstLine().isEmpty()) {
            return Refusal.malformed("the output is empty");
        }
        return text.lines().stream()
                .filter(ERROR.asPredicate())
                .findFirst()
                .map(line -> Refusal.invalid("the tool answered with an error: '%.200s'", line.strip()))
                .orElseGet(() -> Refusal.malformed(
                        "this is no output of npu-smi, nvidia-smi, rocm-smi or amd-smi that Ballast knows; it starts with '%.100s'",
                        text.firstLine()));
    }

    private List<DeviceRow> join(Vendor vendor, List<String> notes) {
        List<DeviceRow> chips = new ArrayList<>();
        all.listed.stream().filter(row -> row.vendor == vendor).forEach(row -> merge(row, chips, true));
        boolean onlyTopology = chips.isEmpty();
        int strays = 0;
        for (DeviceRow row : all.placed) {
            if (row.vendor == vendor && !merge(row, chips, onlyTopology)) {
                strays++;
            }
        }
        if (strays > 0) {
            notes.add("no listed device matches " + Words.count(strays, "row") + " of the topology table");
        }
        if (chips.size() > MOST_ROWS) {
            throw Refusal.tooLarge("the outputs list over %d devices, which no host has", MOST_ROWS);
        }
        return chips;
    }

    private static boolean merge(DeviceRow row, List<DeviceRow> chips, boolean mayAdd) {
        if (mayAdd && chips.stream().noneMatch(row::covers)) {
            DeviceRow added = new DeviceRow(row.vendor);
            added.learnFrom(row);
            chips.add(added);
        }
        List<DeviceRow> covered = chips.stream().filter(row::covers).toList();
        covered.forEach(chip -> chip.learnFrom(row));
        return !covered.isEmpty();
    }

    /** A device's id is the first of its physical, card and logical ids that tells all devices apart. */
    private static List<Device> number(List<DeviceRow> chips) {
        List<Integer> ids = Stream.<Function<DeviceRow, @Nullable Integer>>of(
                        chip -> chip.physical, chip -> chip.card, chip -> chip.logical)
                .map(kind -> chips.stream()
                        .map(kind)
                        .filter(Objects::nonNull)
                        .distinct()
                        .toList())
                .filter(distinct -> distinct.size() == chips.size())
                .findFirst()
                .orElseGet(() -> IntStream.range(0, chips.size()).boxed().toList());
        return IntStream.range(0, chips.size())
                .mapToObj(index -> chips.get(index).toDevice(ids.get(index), runtimeNumber(chips.get(index), chips)))
                .toList();
    }

    /** AMD's runtime counts GPUs in the order of the driver's nodes, and its tools by PCI address. */
    private static @Nullable Integer runtimeNumber(DeviceRow chip, List<DeviceRow> chips) {
        List<Integer> nodes = chips.stream()
                .map(each -> each.driverNode)
                .filter(Objects::nonNull)
                .distinct()
                .sorted()
                .toList();
        return nodes.size() == chips.size() ? Integer.valueOf(nodes.indexOf(chip.driverNode)) : chip.logical;
    }

    /** The partitions of one GPU may share its address, and then follow one another in both orders. */
    private static void addDriverNodes(List<DeviceRow> chips, HostLayout host, List<String> notes) {
        List<DriverNode> left = new ArrayList<>(host.driverNodes());
        for (DeviceRow chip : chips) {
            left.stream()
                    .filter(node ->
                            chip.driverNode == null ? node.address().equals(chip.bus) : node.id() == chip.driverNode)
                    .min(Comparator.comparingInt(DriverNode::id))
                    .ifPresent(node -> {
                        left.remove(node);
                        chip.driverNode = node.id();
                        chip.uuid = chip.uuid == null ? node.uuid() : chip.uuid;
                    });
        }
        if (chips.size() > 1 && chips.stream().anyMatch(chip -> chip.driverNode == null)) {
            notes.add(
                    "neither sysfs nor the tool shows the order in which AMD's runtime counts the GPUs, so the tool's was taken");
        }
    }

    private static DeviceProcess process(Statements.Use use, List<DeviceRow> chips, List<Device> devices) {
        DeviceRow on = use.device();
        int[] matches = IntStream.range(0, chips.size())
                .filter(index -> chips.get(index).vendor == on.vendor && on.covers(chips.get(index)))
                .toArray();
        Integer device =
                matches.length == 1 ? Integer.valueOf(devices.get(matches[0]).id()) : on.logical;
        return new DeviceProcess(
                use.pid(), use.containerPid(), use.name(), use.memoryMb(), device, on.card, on.chip, on.bus);
    }
}

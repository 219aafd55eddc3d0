package dev.ballast.binding.topology;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.ballast.binding.topology.HostLayout.NumaNode;
import dev.ballast.binding.topology.HostLayout.PciFunction;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds the CPUs near each of the host's devices. */
final class Seats {
    /** Real hosts have a few dozen chips. This bounds the work that a posted layout can cause. */
    private static final int MOST_HIDDEN = 1024;

    private final HostLayout layout;
    private final Map<String, PciFunction> functions = new TreeMap<>();

    /**
     * A claim on the host's cores. It has no device when the device is hidden from us, as a container hides its
     * neighbours' cards, and its {@code near} CPUs are empty when its locality is unknown.
     */
    record Seat(@Nullable Device device, String bus, CpuSet near, Locality locality) {}

    private Seats(HostLayout layout) {
        this.layout = layout;
        layout.pci().forEach(function -> functions.put(function.address().toLowerCase(Locale.ROOT), function));
    }

    /** In the order of PCI addresses, which is the one order that the host and all its containers agree on. */
    static List<Seat> find(List<Device> devices, HostLayout layout) {
        Seats finder = new Seats(layout);
        List<Seat> visible = devices.stream().map(finder::locate).toList();
        List<Seat> all = Stream.concat(visible.stream(), finder.hiddenBeside(visible))
                .sorted(Comparator.comparing(Seat::bus))
                .toList();
        return finder.widen(all);
    }

    private Seat locate(Device device) {
        String bus = cardOf(requireNonNullElse(device.bus(), ""));
        CpuSet bySysfs = nearAddress(bus);
        if (!bySysfs.isEmpty()) {
            return new Seat(device, bus, bySysfs, Locality.SYSFS);
        }
        CpuSet byTool = nearByTool(device);
        return new Seat(device, bus, byTool, byTool.isEmpty() ? Locality.UNKNOWN : Locality.TOOL);
    }

    /** AMD's tools number a GPU's partitions as PCI functions, of which sysfs has only function 0. */
    private String cardOf(String bus) {
        String first = bus.replaceFirst("\\.[1-7]$", ".0");
        return functions.containsKey(bus) || !functions.containsKey(first) ? bus : first;
    }

    private CpuSet nearAddress(String bus) {
        PciFunction function = functions.get(bus);
        return function == null ? CpuSet.EMPTY : layout.cpusOf(List.of(function.node()));
    }

    private CpuSet nearByTool(Device device) {
        CpuSet byNodes = layout.cpusOf(requireNonNullElse(device.numaNodes(), List.of()));
        if (!byNodes.isEmpty()) {
            return byNodes;
        }
        CpuSet listed = requireNonNullElse(device.cpus(), CpuSet.EMPTY).and(layout.online());
        // nvidia-smi cuts long lists short without a sign, so its list only points at the nodes.
        return device.vendor() == Vendor.NVIDIA ? listed.or(layout.cpusOf(layout.nodesOf(listed))) : listed;
    }

    /** A container's tool lists only its own cards, but its sysfs still shows the others of the same model. */
    private Stream<Seat> hiddenBeside(List<Seat> visible) {
        Map<String, Long> chipsAt = visible.stream().collect(Collectors.groupingBy(Seat::bus, Collectors.counting()));
        if (!functions.keySet().containsAll(chipsAt.keySet())) {
            // A visible device without a known address would be counted twice.
            return Stream.empty();
        }
        Map<String, Long> chipsOfModel = new HashMap<>();
        chipsAt.forEach((bus, chips) ->
                chipsOfModel.merge(requireNonNull(functions.get(bus)).model(), chips, Math::max));
        boolean anyLocated = visible.stream().anyMatch(seat -> seat.locality() != Locality.UNKNOWN);
        return functions.entrySet().stream()
                .filter(entry -> !chipsAt.containsKey(entry.getKey()))
                .flatMap(entry -> Stream.generate(entry::getKey)
                        .limit(chipsOfModel.getOrDefault(entry.getValue().model(), 0L)))
                .limit(MOST_HIDDEN)
                .map(this::hiddenAt)
                .filter(seat -> seat.locality() != Locality.UNKNOWN || !anyLocated);
    }

    private Seat hiddenAt(String bus) {
        CpuSet near = nearAddress(bus);
        return new Seat(null, bus, near, near.isEmpty() ? Locality.UNKNOWN : Locality.SYSFS);
    }

    /** Cards often hang off every other node. Without the nodes between them, half of the host would idle. */
    private List<Seat> widen(List<Seat> seats) {
        CpuSet taken = CpuSet.union(seats.stream().map(Seat::near));
        CpuSet spare = CpuSet.union(layout.nodes().stream().map(NumaNode::cpus).filter(cpus -> !cpus.intersects(taken)))
                .and(layout.online());
        return seats.stream()
                .map(seat -> {
                    CpuSet socket = CpuSet.union(layout.sockets().stream().filter(seat.near()::intersects));
                    return new Seat(seat.device(), seat.bus(), seat.near().or(socket.and(spare)), seat.locality());
                })
                .toList();
    }
}

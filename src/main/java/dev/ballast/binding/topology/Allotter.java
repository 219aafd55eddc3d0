package dev.ballast.binding.topology;

import static java.util.Objects.requireNonNull;

import dev.ballast.binding.topology.Allotment.Slice;
import dev.ballast.binding.topology.Seats.Seat;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/** Decides which cores each device gets. The same facts give the same answer, so separate jobs agree without talking. */
public final class Allotter {
    private final HostLayout layout;
    private final List<Seat> seats;
    private final Sharing sharing;

    public Allotter(List<Device> devices, HostLayout layout, Sharing sharing) {
        if (layout.online().isEmpty()) {
            throw Refusal.invalid(
                    "the host's layout lists no online CPU; give the list in /sys/devices/system/cpu/online");
        }
        this.layout = layout;
        this.seats = Seats.find(devices, layout);
        this.sharing = sharing;
    }

    public CpuSet online() {
        return layout.online();
    }

    /** For a process that may use every CPU. */
    public Allotment allot() {
        return allot(layout.online());
    }

    public Allotment allot(CpuSet cpuset) {
        CpuSet allowed = cpuset.and(layout.online());
        if (allowed.isEmpty()) {
            throw Refusal.invalid("none of the allowed CPUs '%s' is among the online CPUs %s", cpuset, layout.online());
        }
        List<String> notes = new ArrayList<>();
        List<Seat> visible =
                seats.stream().filter(seat -> seat.device() != null).toList();
        List<CpuSet> dealt = dealHostWide(allowed).orElseGet(() -> {
            if (sharing == Sharing.EXCLUSIVE) {
                notes.add(
                        "the cpuset %s leaves too little of the host-wide slices, so it was divided among the visible devices alone"
                                .formatted(allowed));
            }
            return deal(visible, allowed);
        });
        List<Slice> slices = IntStream.range(0, visible.size())
                .mapToObj(index -> slice(visible.get(index), dealt.get(index), allowed))
                .sorted(Comparator.comparingInt(Slice::device))
                .toList();
        notes.addAll(caveats(slices));
        return new Allotment(slices, notes);
    }

    /** The visible devices' part of a deal over the whole host, unless the cpuset takes over half of someone's. */
    private Optional<List<CpuSet>> dealHostWide(CpuSet allowed) {
        List<CpuSet> whole = deal(seats, layout.online());
        List<CpuSet> cut = new ArrayList<>();
        for (int index = 0; index < seats.size(); index++) {
            if (seats.get(index).device() != null) {
                CpuSet kept = whole.get(index).and(allowed);
                if (2 * kept.size() < whole.get(index).size()) {
                    return Optional.empty();
                }
                cut.add(kept);
            }
        }
        return Optional.of(cut);
    }

    private List<CpuSet> deal(List<Seat> takers, CpuSet cpus) {
        List<CpuSet> cores = layout.coresIn(cpus);
        if (cores.size() < takers.size()) {
            // A hyper-thread each is better than none.
            cores = cores.stream()
                    .flatMap(core -> core.stream().mapToObj(CpuSet::of))
                    .toList();
        }
        return CoreDivider.deal(cores, takers.stream().map(Seat::near).toList());
    }

    private Slice slice(Seat seat, CpuSet dealt, CpuSet allowed) {
        CpuSet cpus = dealt;
        if (sharing == Sharing.SHARED && seat.locality() != Locality.UNKNOWN) {
            cpus = seat.near().intersects(allowed) ? seat.near().and(allowed) : allowed;
        }
        CpuSet near = seat.locality() == Locality.UNKNOWN ? null : seat.near();
        return new Slice(requireNonNull(seat.device()).id(), cpus, layout.nodesOf(cpus), near, seat.locality());
    }

    private List<String> caveats(List<Slice> slices) {
        List<String> notes = new ArrayList<>();
        about(slices, slice -> slice.locality() == Locality.UNKNOWN)
                .ifPresent(devices -> notes.add("neither sysfs nor the tool says which CPUs are near " + devices
                        + ", so the cores were sliced evenly"));
        about(slices, slice -> slice.localCpus() != null && !slice.cpus().intersects(slice.localCpus()))
                .ifPresent(devices -> notes.add(
                        "no local core is free and allowed for " + devices + ", so cores further away were given"));
        if (sharing == Sharing.EXCLUSIVE) {
            about(
                            slices,
                            slice -> slices.stream()
                                            .filter(other -> other.cpus().intersects(slice.cpus()))
                                            .count()
                                    > 1)
                    .ifPresent(
                            devices -> notes.add("there are fewer CPUs than devices, so " + devices + " share CPUs"));
        }
        return notes;
    }

    private static Optional<String> about(List<Slice> slices, Predicate<Slice> test) {
        List<Integer> devices = slices.stream().filter(test).map(Slice::device).toList();
        return devices.isEmpty() ? Optional.empty() : Optional.of(Words.naming("device", devices));
    }
}

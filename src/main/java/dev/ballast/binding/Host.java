package dev.ballast.binding;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;

import dev.ballast.binding.topology.Allotment.Slice;
import dev.ballast.binding.topology.CpuSet;
import dev.ballast.binding.topology.Device;
import dev.ballast.binding.topology.HostLayout.NumaNode;
import dev.ballast.binding.topology.Sharing;
import dev.ballast.platform.store.Documents;
import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

@Entity
class Host {
    private static final int MOST_OTHER_DEVICES = 256;

    @Id
    private String name;

    private String topology;
    private String bindings;
    private Instant reportedAt;

    /** The stored form of the column of that name. */
    record Topology(
            CpuSet online,
            List<NumaNode> nodes,
            List<Device> devices,
            Sharing mode,
            List<Slice> allotment,
            List<String> notes,
            List<AllottedDevice> otherDevices) {

        /** The first release kept no other devices. */
        Topology {
            otherDevices = requireNonNullElse(otherDevices, List.of());
        }
    }

    protected Host() {}

    String name() {
        return name;
    }

    /** The known devices that a new report lacks. A container lists only its own, and must not hide the others. */
    List<AllottedDevice> devicesBeside(List<Device> listed, CpuSet online, Instant oldest) {
        // Cores that were allotted among other CPUs no longer hold, and a new row has none.
        if (!online.equals(Documents.read(topology, Topology.class).online())) {
            return List.of();
        }
        return view().allDevices().stream()
                .filter(known -> known.reportedAt().isAfter(oldest))
                .filter(known -> listed.stream().noneMatch(known.device()::isSameChipAs))
                .limit(MOST_OTHER_DEVICES)
                .toList();
    }

    void describe(Topology described, Instant now) {
        topology = Documents.write(described);
        reportedAt = now;
    }

    /**
     * Replaces the binding of the same name. Beyond {@code limit}, the job that has the most loses its oldest.
     *
     * @param owner the only job whose binding may be replaced, or null for any
     */
    void add(BindingView binding, @Nullable String owner, int limit) {
        List<BindingView> kept = new ArrayList<>(bindings());
        kept.removeIf(other -> other.name().equals(binding.name()) && (owner == null || owner.equals(other.job())));
        kept.add(0, binding);
        while (kept.size() > limit) {
            Map<String, Long> counts = kept.stream().collect(groupingBy(Host::jobOf, counting()));
            long most = Collections.max(counts.values());
            kept.stream()
                    .filter(other -> counts.getOrDefault(jobOf(other), 0L) == most)
                    .reduce((newer, older) -> older)
                    .ifPresent(kept::remove);
        }
        bindings = Documents.write(kept);
    }

    private static String jobOf(BindingView binding) {
        return requireNonNullElse(binding.job(), "");
    }

    HostView view() {
        Topology stored = Documents.read(topology, Topology.class);
        return new HostView(
                name,
                reportedAt,
                stored.online(),
                stored.nodes(),
                stored.devices(),
                stored.mode(),
                stored.allotment(),
                stored.notes(),
                bindings(),
                stored.otherDevices());
    }

    private List<BindingView> bindings() {
        return Documents.readList(bindings, BindingView.class);
    }
}

package dev.ballast.binding;

import dev.ballast.binding.topology.Allotment.Slice;
import dev.ballast.binding.topology.CpuSet;
import dev.ballast.binding.topology.Device;
import dev.ballast.binding.topology.HostLayout.NumaNode;
import dev.ballast.binding.topology.Sharing;
import dev.ballast.platform.store.Documents;
import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;

@Entity
class Host {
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
            List<String> notes) {}

    protected Host() {}

    String name() {
        return name;
    }

    void describe(Topology described, Instant now) {
        topology = Documents.write(described);
        reportedAt = now;
    }

    /** Replaces the binding of the same name, and drops the oldest beyond {@code limit}. */
    void add(BindingView binding, int limit) {
        Stream<BindingView> others =
                bindings().stream().filter(other -> !other.name().equals(binding.name()));
        bindings = Documents.write(
                Stream.concat(Stream.of(binding), others).limit(limit).toList());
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
                bindings());
    }

    private List<BindingView> bindings() {
        return Documents.readList(bindings, BindingView.class);
    }
}

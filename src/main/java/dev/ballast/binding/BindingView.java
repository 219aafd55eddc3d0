package dev.ballast.binding;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.binding.topology.CpuSet;
import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A binding as its process reported it. A process that is killed, or that execs, cannot report its end. */
@Schema(name = "HostBinding")
public record BindingView(
        String name,
        int pid,
        @Nullable String job,
        List<Integer> devices,
        CpuSet cpus,
        @Nullable String memory,
        Instant reportedAt,
        @Nullable String program,
        @Nullable String container,
        List<String> buses,
        boolean ended) {

    /** The first release stored no buses. */
    public BindingView {
        buses = requireNonNullElse(buses, List.of());
    }
}

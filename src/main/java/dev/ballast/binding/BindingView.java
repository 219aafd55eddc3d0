package dev.ballast.binding;

import dev.ballast.binding.topology.CpuSet;
import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A binding as its process reported it. The process may have ended since. */
@Schema(name = "HostBinding")
public record BindingView(
        String name,
        int pid,
        @Nullable String job,
        List<Integer> devices,
        CpuSet cpus,
        @Nullable String memory,
        Instant reportedAt) {}

package dev.ballast.binding;

import dev.ballast.binding.topology.CpuSet;
import io.swagger.v3.oas.annotations.media.Schema;
import jakarta.validation.constraints.NotNull;
import jakarta.validation.constraints.Positive;
import jakarta.validation.constraints.PositiveOrZero;
import jakarta.validation.constraints.Size;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A mask that a node has set and read back. */
record BindingReport(
        @Positive int pid,
        @Size(max = 128) @Nullable String job,
        @NotNull @Size(min = 1, max = 1024) List<@PositiveOrZero Integer> devices,
        @NotNull CpuSet cpus,

        @Schema(description = "What became of its memory, in words") @Size(max = 500) @Nullable
        String memory,

        @Schema(description = "What the process runs, for a person to know it by") @Size(max = 128) @Nullable
        String program,

        @Schema(description = "The container that the pid belongs to, if any") @Size(max = 128) @Nullable
        String container,

        @Schema(description = "The PCI addresses of its devices, which tell them apart where containers repeat ids")
        @Size(max = 1024)
        @Nullable
        List<@NotNull @Size(max = 32) String> buses,

        @Schema(description = "True when a process repeats its report as it exits") @Nullable
        Boolean ended) {}

package dev.ballast.experts.delivery.ranks;

import io.swagger.v3.oas.annotations.media.Schema;
import jakarta.validation.constraints.NotNull;
import jakarta.validation.constraints.Positive;
import jakarta.validation.constraints.PositiveOrZero;
import jakarta.validation.constraints.Size;
import org.jspecify.annotations.Nullable;

/** A rank's word on a rearrangement. */
public record Acknowledgement(
        @NotNull Integer rank,

        @NotNull @Schema(description = "`STAGED`, `STEPPING`, `SWITCHED`, `FAILED` or `ABORTED`")
        Phase phase,

        @Schema(
                description =
                        "With `STAGED`: the earliest step at which the rank can switch. It must not run past it until it has the verdict")
        @PositiveOrZero
        @Nullable
        Long step,

        @Schema(description = "Any text that is new each time the rank's process starts")
        @Size(min = 1, max = 128)
        @Nullable
        String incarnation,

        @Schema(description = "With `FAILED`: what went wrong") @Size(max = 2000) @Nullable
        String reason,

        @Schema(
                description =
                        "The `attempt` of the `STAGE` that it answers. With it, the rank is told to stage again when another restarts")
        @Positive
        @Nullable
        Integer attempt) {}

package dev.ballast.experts.delivery.ranks;

import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** One rank's part in a rearrangement. */
public record RankProgress(
        int rank,

        @Schema(description = "Null until it has answered") @Nullable
        Phase phase,

        @Schema(description = "The step that it offered") @Nullable
        Long step,

        @Nullable Instant at) {}

package dev.ballast.job;

import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** What happened to a job, when and why. */
@Schema(name = "Event")
public record EventView(
        long id,
        String job,
        Instant at,
        @Schema(example = "experts") String feature,
        @Schema(example = "REARRANGEMENT_FAILED") String type,

        @Schema(example = "Rearrangement 4 failed: rank 3 did not stage within 10m")
        String message,

        @Schema(
                description =
                        "Whose call caused it: an operator's name, `operator`, `job token` or `anonymous`. `ballast` when no call did")
        @Nullable
        String actor) {}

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
        String feature,
        String type,

        String message,

        @Schema(
                description =
                        "Whose call caused it: an operator's name, `operator`, `job token` or `anonymous`. `ballast` when no call did")
        @Nullable
        String actor) {}

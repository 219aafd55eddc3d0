package dev.ballast.roster.rules.supervision;

import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** What became of one generation. */
public record GenerationSummary(
        long number,
        Instant formedAt,
        int workers,

        @Schema(description = "Null while it runs") @Nullable
        Ending ending,

        @Schema(description = "The failure that ended it") @Nullable
        Failure failure,

        @Schema(description = "From the end of the generation before")
        Goodput goodput) {}

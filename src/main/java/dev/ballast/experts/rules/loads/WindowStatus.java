package dev.ballast.experts.rules.loads;

import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Instant;
import java.util.List;

/** How full a window is, and who is still to report. */
public record WindowStatus(
        long number,
        Instant openedAt,
        long reports,
        @Schema(description = "Summed over all layers") long tokens,

        @Schema(description = "Whether the mean layer has `minTokens`")
        boolean enoughTokens,

        @Schema(description = "The ranks from which some layer is still to come")
        List<Integer> missingRanks,

        @Schema(
                description =
                        "Whether `reportDeadline` has passed since the first report, so that the missing ranks hold nothing back")
        boolean overdue) {}

package dev.ballast.experts.rules.loads;

import io.swagger.v3.oas.annotations.media.Schema;

/** The answer to a report, sent once it is committed. */
public record LoadReceipt(
        @Schema(description = "False for a retry, and for a cumulative reading that a later one has overtaken")
        boolean counted,

        @Schema(description = "The open window") long window,

        @Schema(description = "The version of the live placement")
        long placementVersion) {}

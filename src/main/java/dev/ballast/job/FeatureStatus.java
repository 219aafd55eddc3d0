package dev.ballast.job;

import io.swagger.v3.oas.annotations.media.Schema;
import java.util.List;

/** How one feature of a job is doing, in words. */
public record FeatureStatus(
        @Schema(example = "roster") String feature,
        @Schema(example = "6 of 8 workers have come") String summary,

        @Schema(description = "What needs an operator's attention", example = "[\"waiting 4 min for workers 3 and 7\"]")
        List<String> concerns) {}

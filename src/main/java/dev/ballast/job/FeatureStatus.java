package dev.ballast.job;

import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** How one feature of a job is doing, in words. */
public record FeatureStatus(
        @Schema(example = "roster") String feature,
        @Schema(example = "6 of 8 workers have come") String summary,

        @Schema(description = "What needs an operator's attention", example = "[\"waiting 4 min for workers 3 and 7\"]")
        List<String> concerns,

        @Schema(description = "Whether it has work that is yet to end. Expert balancing has no end of its own")
        boolean running,

        @Schema(description = "Set once it has ended") @Nullable
        JobOutcome outcome) {
    /** A wait that is shorter than this needs nobody's attention. */
    public static final Duration HEALTHY_WAIT = Duration.ofSeconds(30);

    /** For a feature that has no end of its own. */
    public FeatureStatus(String feature, String summary, List<String> concerns) {
        this(feature, summary, concerns, false, null);
    }

    /** For one that runs until it has an outcome. */
    public FeatureStatus(String feature, String summary, List<String> concerns, @Nullable JobOutcome outcome) {
        this(feature, summary, concerns, outcome == null, outcome);
    }
}

package dev.ballast.experts.web;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.experts.planner.StepCost;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.ExpertSettings;
import dev.ballast.experts.rules.RoutingSamples;
import io.swagger.v3.oas.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** A job's sample of single tokens. */
public record RoutingStatus(
        int tokens,

        @Schema(description = "The tokens of one step") @Nullable
        Integer batch,

        @Schema(
                description =
                        "Of the live placement on the sample. It flatters a placement that was planned from these tokens")
        @Nullable
        StepCost cost) {
    static RoutingStatus of(ExpertJob job) {
        ExpertSettings settings = job.settings();
        return RoutingSamples.of(job)
                .map(sample -> new RoutingStatus(
                        sample.tokens(),
                        sample.batch(),
                        StepCost.of(
                                settings.moeShape(job.live().shape()),
                                settings.moeRows(job.live().experts()),
                                settings.dispatch(),
                                sample,
                                requireNonNullElse(settings.hopCost(), StepCost.HOP_COST))))
                .orElse(new RoutingStatus(0, null, null));
    }
}

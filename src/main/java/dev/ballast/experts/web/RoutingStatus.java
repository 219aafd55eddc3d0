package dev.ballast.experts.web;

import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.loads.RoutingSamples;
import io.swagger.v3.oas.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** A job's sample of single tokens. */
public record RoutingStatus(
        int tokens,

        @Schema(description = "The tokens of one step") @Nullable
        Integer batch) {

    static RoutingStatus of(ExpertJob job) {
        return RoutingSamples.of(job)
                .map(sample -> new RoutingStatus(sample.tokens(), sample.batch()))
                .orElse(new RoutingStatus(0, null));
    }
}

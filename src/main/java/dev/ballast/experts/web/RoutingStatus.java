package dev.ballast.experts.web;

import dev.ballast.experts.planner.Routing;
import dev.ballast.experts.planner.Scorer;
import dev.ballast.experts.planner.StepTime;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.loads.RoutingSamples;
import dev.ballast.experts.rules.loads.Windows;
import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** A job's sample of single tokens. */
public record RoutingStatus(
        int tokens,

        @Schema(description = "The tokens of one step") @Nullable
        Integer batch,

        @Schema(description = "When its newest tokens came") @Nullable
        Instant sampledAt,

        @Schema(description = "The share of its picks that the newest loads no longer show, from 0 to 1") @Nullable
        Double drift,

        @Schema(description = "Plans leave it aside after 7 days, or at a drift above 0.2")
        boolean stale,

        @Schema(
                description =
                        "Of the live placement on the sample, unless it has lost an expert. It flatters a placement that was planned from these tokens")
        @Nullable
        Cost cost,

        @Schema(description = "Likewise, where the job has costs") @Nullable
        StepTime time) {

    /** How even single steps are, and how many other nodes a token reaches in a layer. */
    @Schema(name = "SampleCost")
    public record Cost(double stepBalance, double hops) {}

    static RoutingStatus of(ExpertJob job) {
        return RoutingSamples.stored(job)
                .map(sample -> of(job, sample))
                .orElse(new RoutingStatus(0, null, null, null, false, null, null));
    }

    private static RoutingStatus of(ExpertJob job, RoutingSamples.Sample sample) {
        Routing routing = sample.routing();
        Scorer scorer =
                job.settings().serving().scorer(job.live(), Windows.newest(job).sums(), routing);
        Double stepBalance = scorer.stepBalance();
        Double hops = scorer.hops();
        return new RoutingStatus(
                routing.tokens(),
                routing.batch(),
                sample.at(),
                sample.drift(job),
                sample.isStale(job),
                stepBalance == null || hops == null ? null : new Cost(stepBalance, hops),
                scorer.time());
    }
}

package dev.ballast.experts.web;

import dev.ballast.experts.planner.StepTime;
import dev.ballast.experts.rules.Delivery;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.ExpertSettings;
import dev.ballast.experts.rules.loads.WindowStatus;
import dev.ballast.experts.rules.loads.Windows;
import dev.ballast.experts.rules.planning.TriggerSchedule;
import dev.ballast.experts.rules.rearrangement.RearrangementState;
import dev.ballast.experts.store.ExpertStore;
import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Instant;
import java.util.SortedSet;
import org.jspecify.annotations.Nullable;

/** How a job's expert balancing is doing. */
public record ExpertStatus(
        ExpertSettings settings,

        @Schema(description = "Of the live placement, which a resize changes")
        int ranks,

        SortedSet<Integer> deadRanks,
        long placementVersion,

        @Schema(
                description =
                        "Of the live placement on the newest complete window, or the mean of several replicas; null before there is one")
        @Nullable
        Double balance,

        @Schema(description = "The predicted microseconds of a layer's step, likewise; null unless the costs are known")
        @Nullable
        StepTime time,

        @Schema(description = "Whether automatic triggers are paused")
        boolean paused,

        @Schema(description = "The end of the cool-down") @Nullable
        Instant noTriggerBefore,

        WindowStatus window,

        @Schema(description = "The last rearrangement that was started") @Nullable
        RearrangementView rearrangement,

        @Schema(description = "The newest rearrangement, if it is a proposal that can be applied") @Nullable
        RearrangementView proposal) {

    static ExpertStatus of(ExpertJob job, ExpertStore store) {

        return new ExpertStatus(
                job.settings(),
                job.rankSet().shape().ranks(),
                job.rankSet().deadRanks(),
                job.liveVersion(),
                job.delivery().balance(job).orElse(null),
                job.delivery().time(job).orElse(null),
                job.paused(),
                job.dueAt(TriggerSchedule.NEXT_LOOK).orElse(null),
                Windows.open(job).status(job),
                job.inFlight()
                        .or(job::latestRearrangement)
                        .map(shown -> RearrangementView.of(job, shown))
                        .orElse(null),
                store.history(job, Long.MAX_VALUE, 1).stream()
                        .filter(newest -> newest.state() == RearrangementState.PROPOSED)
                        .map(newest -> RearrangementView.of(job, newest))
                        .filter(newest -> newest.actions().contains(Delivery.Action.APPLY))
                        .findAny()
                        .orElse(null));
    }
}

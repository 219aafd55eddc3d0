package dev.ballast.experts.web;

import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.ExpertSettings;
import dev.ballast.experts.rules.loads.WindowStatus;
import dev.ballast.experts.rules.loads.Windows;
import dev.ballast.experts.rules.planning.TriggerSchedule;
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

        @Schema(description = "Whether automatic triggers are paused")
        boolean paused,

        @Schema(description = "The end of the cool-down") @Nullable
        Instant noTriggerBefore,

        WindowStatus window,

        @Schema(description = "The last rearrangement that was started") @Nullable
        RearrangementView rearrangement) {
    static ExpertStatus of(ExpertJob job) {

        return new ExpertStatus(
                job.settings(),
                job.rankSet().shape().ranks(),
                job.rankSet().deadRanks(),
                job.liveVersion(),
                job.delivery().balance(job).orElse(null),
                job.paused(),
                job.dueAt(TriggerSchedule.NEXT_LOOK).orElse(null),
                Windows.open(job).status(job),
                job.inFlight()
                        .or(job::latestRearrangement)
                        .map(shown -> RearrangementView.of(job, shown))
                        .orElse(null));
    }
}

package dev.ballast.experts;

import dev.ballast.experts.changes.RearrangementView;
import dev.ballast.experts.loads.WindowStatus;
import dev.ballast.experts.model.ExpertSettings;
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

        @Schema(description = "Of the live placement on the newest loads; null before there are any") @Nullable
        Double balance,

        @Schema(description = "Whether automatic triggers are paused")
        boolean paused,

        @Schema(description = "The end of the cool-down") @Nullable
        Instant noTriggerBefore,

        WindowStatus window,

        @Schema(description = "The last rearrangement that was started") @Nullable
        RearrangementView rearrangement) {}

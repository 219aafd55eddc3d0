package dev.ballast.experts.rules.planning;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.experts.planner.Mode;
import dev.ballast.experts.planner.Shape;
import dev.ballast.experts.rules.ExpertSettings;
import dev.ballast.experts.rules.RankSet;
import dev.ballast.platform.Refusal;
import io.swagger.v3.oas.annotations.media.Schema;
import jakarta.validation.constraints.Max;
import jakarta.validation.constraints.Positive;
import jakarta.validation.constraints.PositiveOrZero;
import java.util.List;
import java.util.SortedSet;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** What an operator asks of a plan. */
public record TriggerRequest(
        @Schema(description = "Only propose: leave the window open and tell the ranks nothing. False by default")
        @Nullable
        Boolean dryRun,

        @Schema(description = "A budget of moves for this plan, in place of the job's") @PositiveOrZero @Nullable
        Integer maxMoves,

        @Schema(
                description =
                        "`FRESH` or `REPLAN` seek the best balance on this window. By default only the moves that pay are made")
        @Nullable
        Mode mode,

        @Schema(
                description =
                        "All the ranks that are dead now. Leave one out to take it back; leave the field out to change nothing")
        @Nullable
        List<@PositiveOrZero Integer> deadRanks,

        @Schema(description = "A new number of ranks, each with as many slots as before")
        @Positive
        @Max(1_000_000)
        @Nullable
        Integer ranks,

        @Schema(description = "The new number of nodes. By default a node keeps its number of ranks")
        @Positive
        @Nullable
        Integer nodes,

        @Schema(description = "Under `ENGINE`: the replica to plan for. By default the one that moved last") @Nullable
        String replica) {

    public static final TriggerRequest DRY_RUN = new TriggerRequest(true, null, null, null, null, null, null);

    public static final TriggerRequest DEFAULT = new TriggerRequest(null, null, null, null, null, null, null);

    public boolean isDryRun() {
        return Boolean.TRUE.equals(dryRun);
    }

    /** The ranks that the plan is for. Dead ranks past the last are still named, so that nothing is fetched from them. */
    RankSet target(ExpertSettings settings, RankSet now) {
        Shape shape = now.shape();
        int rankCount = requireNonNullElse(ranks, shape.ranks());
        int ranksPerNode = shape.ranks() / shape.nodes();
        if (nodes == null && shape.nodes() > 1 && rankCount % ranksPerNode != 0) {
            throw Refusal.invalid("%d ranks do not fill nodes of %d; give `nodes` too", rankCount, ranksPerNode);
        }
        int nodeCount = requireNonNullElse(nodes, shape.nodes() == 1 ? 1 : rankCount / ranksPerNode);
        // Ranks that join are new processes, whatever became of the last to bear their numbers.
        SortedSet<Integer> stillDead =
                rankCount > shape.ranks() ? now.deadRanks().headSet(shape.ranks()) : now.deadRanks();
        SortedSet<Integer> dead = new TreeSet<>(requireNonNullElse(deadRanks, stillDead));
        int known = Math.max(rankCount, shape.ranks());
        if (deadRanks != null && !dead.isEmpty() && dead.last() >= known) {
            throw Refusal.invalid("deadRanks names rank %d; the job has ranks 0 to %d", dead.last(), known - 1);
        }
        return new RankSet(settings.shapeOn(rankCount, shape.slotsPerRank(), nodeCount), dead);
    }
}

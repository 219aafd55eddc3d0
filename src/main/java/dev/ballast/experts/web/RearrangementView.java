package dev.ballast.experts.web;

import dev.ballast.experts.planner.Bound;
import dev.ballast.experts.planner.StepTime;
import dev.ballast.experts.rules.Delivery;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.rearrangement.Cause;
import dev.ballast.experts.rules.rearrangement.Figures;
import dev.ballast.experts.rules.rearrangement.OperatorCommands;
import dev.ballast.experts.rules.rearrangement.Rearrangement;
import dev.ballast.experts.rules.rearrangement.RearrangementState;
import dev.ballast.experts.rules.rearrangement.Transition;
import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** A rearrangement, without its matrices. */
@Schema(name = "Rearrangement")
public record RearrangementView(
        long id,
        RearrangementState state,
        @Schema(description = "Why it is in that state") String reason,
        Cause cause,

        @Schema(description = "The rearrangement that this one undoes") @Nullable
        Long rollbackOf,

        @Schema(description = "The rollback that undoes this one") @Nullable
        Long undoneBy,

        @Schema(description = "What an operator can do with it now")
        List<Delivery.Action> actions,

        @Schema(description = "Under `ENGINE`: the replica that it is for") @Nullable
        String replica,

        @Schema(description = "Experts that a rank must receive")
        int moves,

        int crossNodeMoves,

        @Schema(description = "The moves of experts that no living rank holds")
        int movesFromDisk,

        @Schema(description = "Known when the job declares `expertBytes`") @Nullable
        Long bytesToMove,

        double balanceBefore,
        double balanceAfter,

        @Schema(description = "The predicted microseconds of a layer's step, where the costs are known") @Nullable
        StepTime timeBefore,

        @Nullable StepTime timeAfter,

        @Schema(description = "How long the costs predict that serving waits for the moves") @Nullable
        Double stallSeconds,

        @Schema(description = "The balance that no placement can pass, and what limits it") @Nullable
        Bound bound,

        @Schema(description = "Such as moves forced beyond the budget, or ties of groups that were loosened")
        List<String> notes,

        double planningMillis,
        long fromVersion,

        @Schema(description = "Set once it is committed") @Nullable
        Long toVersion,

        @Schema(description = "The step at which all ranks switch") @Nullable
        Long atStep,

        @Schema(description = "The ranks that the present phase waits for")
        List<Integer> missingRanks,

        @Schema(description = "When the present phase stops waiting") @Nullable
        Instant deadline,

        List<Transition> transitions) {
    static RearrangementView of(ExpertJob job, Rearrangement shown) {
        Figures figures = shown.figures();
        Rearrangement.Origin origin = shown.origin();
        Long expertBytes = job.settings().expertBytes();
        Delivery.Waiting waiting = shown.state().isInFlight()
                ? job.delivery().waiting(job, shown)
                : new Delivery.Waiting(List.of(), Optional.empty());
        return new RearrangementView(
                shown.id(),
                shown.state(),
                shown.lastTransition().reason(),
                origin.cause(),
                origin.rollbackOf(),
                shown.undoneBy(),
                OperatorCommands.actionsOn(job, shown),
                origin.replica(),
                figures.moves(),
                figures.crossNodeMoves(),
                figures.fromDisk(),
                expertBytes == null ? null : expertBytes * figures.moves(),
                figures.balanceBefore(),
                figures.balanceAfter(),
                figures.timeBefore(),
                figures.timeAfter(),
                figures.stallSeconds(),
                figures.bound(),
                figures.notes(),
                TimeUnit.MICROSECONDS.convert(origin.planningTime()) / 1000.0,
                origin.fromVersion(),
                shown.commit() == null ? null : shown.targetVersion(),
                shown.atStep(),
                waiting.ranks(),
                waiting.deadline().orElse(null),
                shown.transitions());
    }
}

package dev.ballast.experts.changes;

import dev.ballast.experts.planner.Bound;
import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Instant;
import java.util.List;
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

        @Schema(description = "Experts that a rank must receive")
        int moves,

        int crossNodeMoves,

        @Schema(description = "The moves of experts that no living rank holds")
        int movesFromDisk,

        @Schema(description = "Known when the job declares `expertBytes`") @Nullable
        Long bytesToMove,

        double balanceBefore,
        double balanceAfter,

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

        List<Transition> transitions) {}

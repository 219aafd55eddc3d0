package dev.ballast.federation.rules;

import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** One client's part in one round. */
@Schema(name = "RoundAssignment")
public record Assignment(
        int round,
        String client,
        AssignmentState state,
        int iterationNum,

        @Schema(description = "Whether it was chosen for its utility")
        boolean exploited,

        @Schema(description = "Why it was chosen") String reason,
        Instant assignedAt,

        @Schema(description = "The address of the model to start from") @Nullable
        String model,

        @Nullable TrainingResult result,

        @Schema(description = "The round in which its result counted; in an asynchronous job it may be a later one")
        @Nullable
        Integer countedIn,

        @Schema(description = "With countedIn: the rounds that completed between its start and its result") @Nullable
        Integer staleness) {

    Assignment becoming(AssignmentState next, @Nullable TrainingResult reported) {
        return becoming(next, reported, null, null);
    }

    Assignment counted(TrainingResult reported, int in, int stale) {
        return becoming(AssignmentState.COUNTED, reported, in, stale);
    }

    private Assignment becoming(
            AssignmentState next, @Nullable TrainingResult reported, @Nullable Integer in, @Nullable Integer stale) {
        if (!state.mayBecome(next)) {
            throw new IllegalStateException("an assignment cannot go from " + state + " to " + next);
        }
        return new Assignment(
                round, client, next, iterationNum, exploited, reason, assignedAt, model, reported, in, stale);
    }
}

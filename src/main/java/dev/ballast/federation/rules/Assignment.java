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
        @Nullable TrainingResult result) {

    Assignment becoming(AssignmentState next, @Nullable TrainingResult reported) {
        if (!state.mayBecome(next)) {
            throw new IllegalStateException("an assignment cannot go from " + state + " to " + next);
        }
        return new Assignment(round, client, next, iterationNum, exploited, reason, assignedAt, reported);
    }
}

package dev.ballast.federation.rules;

import io.swagger.v3.oas.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** The answer to a result. */
@Schema(name = "ResultReceipt")
public record Receipt(
        String client,
        int round,
        Outcome outcome,

        @Schema(description = "Whether the client's update counts, by this result or by the one that it repeats")
        boolean counted,

        @Schema(description = "The round in which it counts") @Nullable
        Integer countedIn,

        @Schema(description = "With countedIn: the rounds that completed while the client trained") @Nullable
        Integer staleness,

        String detail) {

    static Receipt of(Assignment assignment, Outcome outcome, String detail) {
        return new Receipt(
                assignment.client(),
                assignment.round(),
                outcome,
                assignment.state() == AssignmentState.COUNTED,
                assignment.countedIn(),
                assignment.staleness(),
                detail);
    }

    /** What became of a result. */
    public enum Outcome {
        COUNTED,
        /** The round had closed, or the work was too stale. The selector still learns from it. */
        LATE,
        /** The client had answered this round before, and the first answer stands. */
        REPEATED,
        /** The failure is noted. A result of no samples is one too. */
        FAILED,
        /** The client had no part in that round. Alone, such a result gets a 409. */
        UNASSIGNED
    }
}

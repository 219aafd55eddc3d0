package dev.ballast.federation.rules;

import io.swagger.v3.oas.annotations.media.Schema;

/** The answer to a result. */
@Schema(name = "ResultReceipt")
public record Receipt(
        String client,
        int round,
        Outcome outcome,

        @Schema(description = "Whether the client's update counts, by this result or by the one that it repeats")
        boolean counted,

        String detail) {
    /** What became of a result. */
    public enum Outcome {
        COUNTED,
        /** The round had closed. The selector still learns from it. */
        LATE,
        /** The client had answered this round before, and the first answer stands. */
        REPEATED,
        /** The failure is noted. */
        FAILED,
        /** The client had no part in that round. Alone, such a result gets a 409. */
        UNASSIGNED
    }
}

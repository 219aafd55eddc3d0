package dev.ballast.federation.rules;

/** Where one client's part in one round stands. */
public enum AssignmentState {
    TRAINING,
    COUNTED,
    /** The client fell silent or left. It may come back while the round is open. */
    DROPPED,
    /** The client said that it has no result. */
    FAILED,
    /** The round closed first. */
    OVERDUE,
    /** The result came after the round had closed. */
    LATE;

    boolean mayBecome(AssignmentState next) {
        return switch (this) {
            case TRAINING -> next == COUNTED || next == DROPPED || next == FAILED || next == OVERDUE;
            case DROPPED -> next == TRAINING || next == FAILED || next == LATE;
            case OVERDUE -> next == FAILED || next == LATE;
            case COUNTED, FAILED, LATE -> false;
        };
    }

    boolean answered() {
        return this == COUNTED || this == FAILED || this == LATE;
    }
}

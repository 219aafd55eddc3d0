package dev.ballast.federation.rules;

/** Where one client's part in one round stands. */
public enum AssignmentState {
    TRAINING,
    COUNTED,
    /** The client fell silent or left. It may come back while its work is wanted. */
    DROPPED,
    /** The client said that it has no result, or that it trained on no samples. */
    FAILED,
    /** The round closed first or, in an asynchronous job, the work became too stale. */
    OVERDUE,
    /** The result came when it was no longer wanted. */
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

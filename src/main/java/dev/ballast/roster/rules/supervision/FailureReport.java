package dev.ballast.roster.rules.supervision;

import org.jspecify.annotations.Nullable;

/**
 * A launcher's word that its program has failed.
 *
 * @param generation the one that the program ran in; null for the latest
 * @param sequence tells a second failure from a retry
 * @param maxFailures the member is dismissed when more recent failures than this are its own
 */
public record FailureReport(
        @Nullable Long generation,
        @Nullable Long sequence,
        @Nullable Integer exitStatus,
        boolean hung,
        String lastLines,
        Next next,
        @Nullable Integer maxFailures) {

    /** What the member wants to happen. */
    public enum Next {
        RESTART_ALL,
        /** All but the parameter servers restart, and those keep the model. */
        RESTART_WORKERS,
        RESTART_SELF,
        LEAVE,
        /** No restart would help, so the run fails and all its members are released. */
        FAIL_RUN
    }

    public static FailureReport leaving(int exitStatus) {
        return new FailureReport(null, null, exitStatus, false, "", Next.LEAVE, null);
    }
}

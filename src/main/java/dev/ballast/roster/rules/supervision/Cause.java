package dev.ballast.roster.rules.supervision;

/** Why a generation ended, or why time went to something other than training. */
public enum Cause {
    /** From a run's first generation to its first step. */
    STARTUP,
    CRASH,
    /** A member went silent. */
    LOST_MEMBER,
    HANG,
    STRAGGLER,
    /** A member's launcher was told to go. */
    PREEMPTED,
    /** A member's node failed its check. */
    FAILED_CHECK,
    /** Members came or left, or an operator stepped in. */
    REGROUP;

    boolean isFailure() {
        return this == CRASH || this == LOST_MEMBER || this == HANG;
    }
}

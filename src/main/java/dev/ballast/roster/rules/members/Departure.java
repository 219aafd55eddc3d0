package dev.ballast.roster.rules.members;

/** How a member goes that has not failed. */
public enum Departure {
    /** Its work is done, and it disturbs nobody. */
    FINISHED,
    /** Its program was stopped from outside. */
    PREEMPTED,
    LEFT
}

package dev.ballast.roster.collective;

/** Where a collective stands. Only WAITING leads anywhere, and to any of the others. */
public enum CollectiveState {
    WAITING,
    DONE,
    TIMED_OUT,
    /** Its generation ended first. */
    FENCED
}

package dev.ballast.experts.rules.rearrangement;

/** What started a rearrangement. */
public enum Cause {
    MANUAL,
    AUTO,
    ROLLBACK,
    /** Ranks died or came back, or their number changed. */
    TOPOLOGY
}

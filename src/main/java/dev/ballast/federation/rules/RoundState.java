package dev.ballast.federation.rules;

/** Where a round stands. It leaves OPEN once, and then never changes. */
public enum RoundState {
    OPEN,
    COMPLETED,
    /** It closed below its quorum, and does not count. */
    EMPTY,
    /** The job ended while it was open. */
    CANCELLED
}

package dev.ballast.roster.rules.supervision;

/** How a run ended. */
public enum Outcome {
    SUCCEEDED,
    FAILED,
    /** It was closed, or its workers were stopped before they had finished. */
    CANCELLED
}

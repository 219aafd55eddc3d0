package dev.ballast.experts.rules.trial;

/** How Ballast compares with the engine's own balancer. */
public enum Verdict {
    RUNNING,
    FASTER,
    SLOWER,
    /** The whole interval lies within 1% of no change. */
    NO_DIFFERENCE,
    /** The time limit passed first. */
    INCONCLUSIVE,
    CANCELLED
}

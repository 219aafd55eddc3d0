package dev.ballast.experts.rules;

/** How a plan reaches the ranks. */
public enum DeliveryMode {
    /** Ranks poll for instructions and acknowledge them, in a two-phase commit. */
    RANKS,
    /** A plan is live at once, for engines that read a file at start-up. */
    IMMEDIATE,
    /** Ranks acknowledge nothing; their next reports show what they hold. */
    OBSERVED,
    /** Ballast calls a FastDeploy deployment, which plans for itself. */
    FASTDEPLOY,
    /** Engines move their own weights, and ask for the next placement once a cycle. */
    ENGINE
}

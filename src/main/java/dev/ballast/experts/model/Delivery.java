package dev.ballast.experts.model;

/** How a plan reaches the ranks. */
public enum Delivery {
    /** Ranks poll for instructions and acknowledge them, in a two-phase commit. */
    RANKS,
    /** A plan is live at once, for engines that read a file at start-up. */
    IMMEDIATE,
    /** Ranks acknowledge nothing; their next reports show what they hold. */
    OBSERVED,
    /** Ballast calls a FastDeploy deployment, which plans for itself. */
    FASTDEPLOY;

    /** Whether each layer is triggered and changed by itself, so that several rearrangements can be in flight. */
    public boolean goesByLayer() {
        return this == OBSERVED;
    }
}

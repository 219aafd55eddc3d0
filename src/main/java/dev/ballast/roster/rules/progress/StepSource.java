package dev.ballast.roster.rules.progress;

/** Where a step's number comes from. */
public enum StepSource {
    /** The program reports it, and so is expected to announce its long pauses too. */
    REPORTED,
    /** It was read from the optimiser of a program that knows nothing of Ballast. */
    OPTIMIZER,
    /** Likewise, but that optimiser keeps no number, so steps are counted from the start of the process. */
    COUNTED;

    public boolean inferred() {
        return this != REPORTED;
    }
}

package dev.ballast.experts.delivery.ranks;

/** How far a rank has come in a rearrangement. */
public enum Phase {
    STAGED,
    /** It is on its way to the agreed step. This renews the switch deadline, and is not stored. */
    STEPPING,
    SWITCHED,
    FAILED,
    /** It has dropped what it staged, and need not be told again. */
    ABORTED,
    /** Set by Ballast: the rank restarted after the commit, and takes the live placement as it comes back. */
    RESTARTED
}

package dev.ballast.experts.planner;

/** What a plan is for. */
public enum Mode {
    /** The least time, or without costs the best balance, whatever it moves. Ranks are matched to the live ones, so that as much as possible stays. */
    FRESH,
    /** From the live placement, the same within the budget of moves. */
    REPLAN,
    /** From the live placement, only the moves that are expected to pay on the next window. */
    PRICED
}

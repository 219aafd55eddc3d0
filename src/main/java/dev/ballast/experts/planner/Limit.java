package dev.ballast.experts.planner;

/** What most keeps any placement from perfect balance. */
public enum Limit {
    NONE,
    /** One expert outweighs a rank's fair share even with every spare slot. */
    HOT_EXPERT,
    /** There are too few spare slots to split all the experts that need it. */
    SPARE_SLOTS,
    /** Groups cannot be shared evenly among the nodes. */
    HEAVY_GROUP
}

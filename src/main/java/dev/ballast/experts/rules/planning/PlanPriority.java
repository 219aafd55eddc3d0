package dev.ballast.experts.rules.planning;

/** The order in which waiting plans are made, most urgent first. */
public enum PlanPriority {
    /** Its owner cannot serve without it, as after the death of a rank. */
    FORCED,
    NORMAL,
    /** It is never delivered. */
    SHADOW
}

package dev.ballast.experts.rules;

/** What the incarnation in a call says of the process that made it. */
public enum Incarnation {
    /** The call names none, and neither did any before it. */
    NEVER_NAMED,
    /** The call names none, though an earlier one did. */
    LEFT_OUT,
    /** The first that this rank has named. */
    FIRST,
    SAME,
    /** Another process has taken the rank's place. */
    NEW
}

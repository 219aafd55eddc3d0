package dev.ballast.roster.rules.members;

/** Where a member stands. */
public enum MemberState {
    WAITING,
    ASSIGNED,
    /** The running generation has no room for it. It takes the first place that falls free. */
    SPARE,
    /** Its lease ran out. */
    SILENT,
    LEFT,
    /** Its work is done, or the run ended without needing it. */
    FINISHED;

    public boolean present() {
        return this == WAITING || this == ASSIGNED || this == SPARE;
    }
}

package dev.ballast.experts.rules.rearrangement;

import java.util.EnumSet;
import java.util.Set;

/** The states of a rearrangement, and the one table of its transitions. */
public enum RearrangementState {
    /** Planned, and nothing more: a dry run stays here. */
    PROPOSED,
    /** Ranks copy weights beside their live ones. */
    STAGING,
    /** Committed: the new placement is live, and ranks are switching to it. */
    SWITCHING,
    DONE,
    FAILED,
    CANCELLED,
    /** Not worth doing. */
    SKIPPED;

    Set<RearrangementState> successors() {
        return switch (this) {
            case PROPOSED -> EnumSet.of(STAGING, SKIPPED, CANCELLED);
            case STAGING -> EnumSet.of(SWITCHING, FAILED, CANCELLED);
            case SWITCHING -> EnumSet.of(DONE);
            case DONE, FAILED, CANCELLED, SKIPPED -> EnumSet.noneOf(RearrangementState.class);
        };
    }

    public boolean isInFlight() {
        return this == STAGING || this == SWITCHING;
    }

    public boolean isCommitted() {
        return this == SWITCHING || this == DONE;
    }
}

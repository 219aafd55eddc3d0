package dev.ballast.roster.rules;

import static java.util.Objects.requireNonNull;

import java.util.Map;
import java.util.Set;

/** Where a roster stands. */
public enum RosterState {
    /** No generation runs, and members are awaited. */
    FORMING,
    RUNNING,
    /** How RUNNING is shown once Paddle's launchers have their peers, as they never call again. It is never stored. */
    HANDED_OFF,
    /** A member has finished its work, so the generation takes no newcomers and regroups for no loss. */
    FINISHING,
    /** The run is over. The next member to come starts another. */
    FINISHED;

    private static final Map<RosterState, Set<RosterState>> NEXT = Map.of(
            FORMING, Set.of(RUNNING, FINISHED),
            RUNNING, Set.of(FORMING, FINISHING, FINISHED),
            FINISHING, Set.of(FORMING, FINISHED),
            FINISHED, Set.of(FORMING));

    public boolean leadsTo(RosterState next) {
        return requireNonNull(NEXT.get(this)).contains(next);
    }

    public boolean hasGeneration() {
        return this == RUNNING || this == FINISHING;
    }
}

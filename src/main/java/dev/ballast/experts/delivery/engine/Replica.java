package dev.ballast.experts.delivery.engine;

import dev.ballast.experts.rules.Incarnations;
import dev.ballast.experts.rules.Placement;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * One running copy of a job's model. It is stored as a JSON document, so its field names are stored format.
 *
 * @param number its key in the job's tables
 * @param window the window that its last counts went into
 * @param placed whether this incarnation has carried out a plan
 * @param inFlight the rearrangement that it has yet to show
 */
record Replica(
        int number,
        String name,
        Incarnations incarnations,
        long window,
        boolean placed,
        @Nullable Long inFlight,
        LastCycle last,
        Balances balances,
        @Nullable ShadowTotals shadow) {
    /** How far the answer to a cycle has come. */
    enum Outcome {
        /** A plan is being made for it. */
        PLANNING,
        /** Its plan took too long, and is the answer to its next cycle. */
        DEFERRED,
        MOVED,
        UNCHANGED,
        /** Too many others were moving. */
        HELD_BACK,
        SHADOWED
    }

    /**
     * Its last cycle and the answer to it.
     *
     * @param heldBackSince when it began to wait for its turn to move
     * @param expected the balance of the answer, on the loads that it was chosen for
     */
    record LastCycle(
            long number,
            Instant at,
            Outcome outcome,
            String reason,
            @Nullable Instant heldBackSince,
            @Nullable Double expected) {
        boolean awaitsPlan() {
            return outcome == Outcome.PLANNING || outcome == Outcome.DEFERRED;
        }

        LastCycle answered(Outcome how, String why, @Nullable Double balance) {
            return new LastCycle(number, at, how, why, null, balance);
        }
    }

    /** Between its last two cycles: what was predicted, what its counts give on its placement, and what its ranks really had. */
    record Balances(
            @Nullable Double predicted,
            @Nullable Double counted,
            @Nullable Double measured) {}

    /** What it holds, as of its last cycle. */
    record Held(Placement placement) {}

    /** In shadow mode: what it would hold if it had followed Ballast. */
    record Shadowed(Placement placement) {}

    Replica with(LastCycle cycle) {
        return new Replica(number, name, incarnations, window, placed, inFlight, cycle, balances, shadow);
    }

    Replica withInFlight(@Nullable Long rearrangement) {
        return new Replica(number, name, incarnations, window, placed, rearrangement, last, balances, shadow);
    }

    Replica after(@Nullable String incarnation) {
        return new Replica(
                number, name, incarnations.after(incarnation), window, placed, inFlight, last, balances, shadow);
    }

    Replica withShadow(@Nullable ShadowTotals totals) {
        return new Replica(number, name, incarnations, window, placed, inFlight, last, balances, totals);
    }
}

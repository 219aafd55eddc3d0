package dev.ballast.experts.planner.balance;

import dev.ballast.experts.planner.layer.Change;
import dev.ballast.experts.planner.layer.Copies;
import dev.ballast.experts.planner.layer.Row;

/** The exact gain of a change under a dispatch that shares tokens unequally, where a search's own figure is a guess. */
final class Resharing {
    private final Search search;
    private final LoadedRow state;
    private final Change change;
    /** For each rank, its parts of the leaving expert before and after, and then of the arriving one. */
    private final double[] parts;

    private final int[] touched;
    private final boolean[] isTouched;
    private int count;

    Resharing(Search search) {
        this.search = search;
        state = search.state;
        change = new Change(state);
        parts = new double[4 * state.domains.ranks];
        touched = new int[state.domains.ranks];
        isTouched = new boolean[touched.length];
    }

    double gainOfSwap(int slot, int other) {
        change.swap(slot, other);
        return gain();
    }

    double gainOfReassigning(int slot, int expert) {
        change.reassign(slot, expert);
        return gain();
    }

    private double gain() {
        count = 0;
        gather(change.leaving, 0);
        gather(change.arriving, 2);
        double gain = 0;
        for (int index = 0; index < count; index++) {
            int rank = touched[index];
            int at = 4 * rank;
            double level = search.levelIf(
                    rank,
                    change.leaving.expert,
                    parts[at],
                    parts[at + 1],
                    change.arriving.expert,
                    parts[at + 2],
                    parts[at + 3]);
            gain += search.penalty(search.level[rank]) - search.penalty(level);
            isTouched[rank] = false;
        }
        search.work += 4L * count;
        return gain;
    }

    private void gather(Copies after, int column) {
        for (int slot = state.firstSlot[after.expert]; slot != Row.NONE; slot = state.nextSlot[slot]) {
            note(slot, column, state.part[slot]);
        }
        for (int copy = 0; copy < after.count; copy++) {
            note(after.slots[copy], column + 1, after.parts[copy]);
        }
    }

    private void note(int slot, int column, double part) {
        int rank = state.domains.rankOfSlot[slot];
        if (!isTouched[rank]) {
            isTouched[rank] = true;
            touched[count++] = rank;
            for (int at = 4 * rank; at < 4 * rank + 4; at++) {
                parts[at] = 0;
            }
        }
        parts[4 * rank + column] = part;
    }
}

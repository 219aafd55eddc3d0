package dev.ballast.experts.planner.mindie;

import static dev.ballast.experts.planner.Placements.EMPTY;

import dev.ballast.experts.planner.Shape;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Comparator;
import java.util.stream.IntStream;

/** One layer's layout while it is searched, with each rank's load when an expert's copies share its tokens equally. */
final class Board {
    /** Differences below this share of a load are rounding. */
    private static final double ROUNDING = 1e-9;

    final int ranks;
    final int width;
    final long[] demand;

    private final int[] row;
    private final int[] copies;
    private final BitSet holdings;
    private final double[] loads;

    Board(long[] demand, int ranks, int[] row) {
        this.demand = demand;
        this.ranks = ranks;
        this.width = row.length / ranks;
        this.row = row.clone();
        this.copies = new int[demand.length];
        this.holdings = new BitSet(ranks * demand.length);
        this.loads = new double[ranks];
        for (int slot = 0; slot < row.length; slot++) {
            mark(slot, true);
        }
        weigh();
    }

    Board copy() {
        return with(row);
    }

    Board with(int[] other) {
        return new Board(demand, ranks, other);
    }

    /** The start of A2A and AG in MindIE-SD: one copy of each expert, dealt round the ranks hottest first. */
    Board dealt() {
        int[] hottestFirst = IntStream.range(0, demand.length)
                .boxed()
                .sorted(Comparator.<Integer>comparingLong(expert -> demand[expert])
                        .thenComparingInt(expert -> expert)
                        .reversed())
                .mapToInt(expert -> expert)
                .toArray();
        int[] dealt = new int[row.length];
        Arrays.fill(dealt, EMPTY);
        for (int turn = 0; turn < hottestFirst.length; turn++) {
            dealt[turn % ranks * width + turn / ranks] = hottestFirst[turn];
        }
        return with(dealt);
    }

    Shape shape() {
        return new Shape(1, demand.length, ranks, row.length, 1, 0);
    }

    int[] row() {
        return row.clone();
    }

    int slots() {
        return row.length;
    }

    int at(int slot) {
        return row[slot];
    }

    int copies(int expert) {
        return copies[expert];
    }

    boolean holds(int rank, int expert) {
        return holdings.get(rank * demand.length + expert);
    }

    boolean isComplete() {
        return Arrays.stream(copies).allMatch(count -> count > 0);
    }

    /** The rank's first empty slot, or -1. */
    int spareSlot(int rank) {
        for (int slot = rank * width; slot < (rank + 1) * width; slot++) {
            if (row[slot] == EMPTY) {
                return slot;
            }
        }
        return -1;
    }

    /** The load that a slot puts on its rank. */
    double weight(int slot) {
        return row[slot] == EMPTY ? 0 : (double) demand[row[slot]] / copies[row[slot]];
    }

    double load(int rank) {
        return loads[rank];
    }

    int busiest() {
        int busiest = 0;
        for (int rank = 1; rank < ranks; rank++) {
            busiest = loads[rank] > loads[busiest] ? rank : busiest;
        }
        return busiest;
    }

    int idlest() {
        int idlest = 0;
        for (int rank = 1; rank < ranks; rank++) {
            idlest = loads[rank] < loads[idlest] ? rank : idlest;
        }
        return idlest;
    }

    double peak() {
        return loads[busiest()];
    }

    double gap() {
        return peak() - loads[idlest()];
    }

    double mean() {
        return Arrays.stream(demand).asDoubleStream().sum() / ranks;
    }

    double balance() {
        return peak() > 0 ? Math.min(1, mean() / peak()) : 1;
    }

    double rounding() {
        return ROUNDING * peak();
    }

    /** Whether both slots hold an expert that the other's rank lacks. */
    boolean canSwap(int one, int other) {
        return row[one] != EMPTY
                && row[other] != EMPTY
                && !holds(other / width, row[one])
                && !holds(one / width, row[other]);
    }

    void swap(int one, int other) {
        double shift = weight(one) - weight(other);
        mark(one, false);
        mark(other, false);
        int expert = row[one];
        row[one] = row[other];
        row[other] = expert;
        mark(one, true);
        mark(other, true);
        loads[one / width] -= shift;
        loads[other / width] += shift;
    }

    void put(int slot, int expert) {
        mark(slot, false);
        row[slot] = expert;
        mark(slot, true);
        weigh();
    }

    private void mark(int slot, boolean present) {
        if (row[slot] != EMPTY) {
            copies[row[slot]] += present ? 1 : -1;
            holdings.set(slot / width * demand.length + row[slot], present);
        }
    }

    private void weigh() {
        Arrays.fill(loads, 0);
        for (int slot = 0; slot < row.length; slot++) {
            loads[slot / width] += weight(slot);
        }
    }
}

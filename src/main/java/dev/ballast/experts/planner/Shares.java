package dev.ballast.experts.planner;

import java.util.List;

/** The part of its expert's tokens that each slot of one row gets under a dispatch. */
final class Shares {
    private final int[] row;
    private final int size;
    private final int senders;
    private final double[] ofSlot;

    Shares(Shape shape, int[] row, Dispatch dispatch) {
        this.row = row;
        size = shape.slotsPerRank();
        ofSlot = new double[row.length];
        Senders sending = Senders.of(shape, dispatch, row);
        senders = sending.ranks.length;
        int[] holders = new int[row.length];
        double[] shares = new double[row.length];
        for (int[] slots : Placements.slotsByExpert(row, shape.experts())) {
            for (int copy = 0; copy < slots.length; copy++) {
                holders[copy] = slots[copy] / size;
            }
            sending.shares(holders, slots.length, shares);
            for (int copy = 0; copy < slots.length; copy++) {
                ofSlot[slots[copy]] = shares[copy];
            }
        }
    }

    /** The sum over steps and layers of the mean rank load, over the sum of the largest. */
    static double balance(Shape shape, int[][] placement, Dispatch dispatch, List<long[][]> steps) {
        double means = 0;
        double peaks = 0;
        for (int layer = 0; layer < placement.length; layer++) {
            Shares shares = new Shares(shape, placement[layer], dispatch);
            for (long[][] step : steps) {
                double total = 0;
                double peak = 0;
                for (double load : shares.rankLoads(step[layer])) {
                    total += load;
                    peak = Math.max(peak, load);
                }
                means += total / Math.max(1, shares.senders);
                peaks += peak;
            }
        }
        return Placements.ratio(means, peaks);
    }

    double[] rankLoads(long[] loads) {
        double[] rankLoads = new double[row.length / size];
        for (int slot = 0; slot < row.length; slot++) {
            if (row[slot] != Placements.EMPTY) {
                rankLoads[slot / size] += (double) loads[row[slot]] * ofSlot[slot];
            }
        }
        return rankLoads;
    }
}

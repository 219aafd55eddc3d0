package dev.ballast.experts.offline;

import dev.ballast.experts.formats.placements.PlacementExport;
import dev.ballast.experts.formats.placements.SglangReader;
import dev.ballast.experts.planner.Placements;
import java.util.Arrays;
import java.util.OptionalDouble;

/**
 * Fits an export, layer by layer, to the shares that {@link SglangReader} gives its copies. It swaps only experts with
 * one copy, which leaves every draw as it was.
 */
final class SglangFit {
    /** Nearer to the mean than this, a swap would only disturb what the planner did for single steps. */
    private static final double CLOSE_ENOUGH = 1.001;

    private final int[] row;
    private final long[] loads;
    private final int size;
    private final boolean[] single;
    private final double[] rankLoads;

    /**
     * Changes the export's placement in place, by swaps within each run of {@code reach} slots; 1 changes nothing.
     * Returns the balance that SGLang then has, unless the shape is too large to say.
     */
    static OptionalDouble apply(PlacementExport export, int nodes, int reach) {
        double[][] shares = SglangReader.shares(export, nodes).orElse(null);
        if (shares == null) {
            return OptionalDouble.empty();
        }
        double means = 0;
        double peaks = 0;
        for (int layer = 0; layer < shares.length; layer++) {
            SglangFit fit = new SglangFit(export, layer, shares[layer]);
            fit.lowerPeak(reach);
            means += fit.mean();
            peaks += fit.peak();
        }
        return OptionalDouble.of(peaks > 0 ? means / peaks : 1);
    }

    private SglangFit(PlacementExport export, int layer, double[] shares) {
        row = export.placement()[layer];
        loads = export.loads()[layer];
        size = row.length / export.ranks();
        single = new boolean[row.length];
        for (int[] slots : Placements.slotsByExpert(row, export.experts())) {
            if (slots.length == 1) {
                single[slots[0]] = true;
            }
        }
        rankLoads = new double[export.ranks()];
        for (int slot = 0; slot < row.length; slot++) {
            rankLoads[slot / size] += shares[slot] * (double) loads[row[slot]];
        }
    }

    private double mean() {
        return Arrays.stream(rankLoads).average().orElseThrow();
    }

    private double peak() {
        return rankLoads[busiest()];
    }

    private void lowerPeak(int reach) {
        double enough = CLOSE_ENOUGH * mean();
        int swaps = 0;
        while (swaps < row.length && peak() > enough && relieve(busiest(), reach)) {
            swaps++;
        }
    }

    private boolean relieve(int rank, int reach) {
        double best = rankLoads[rank];
        int from = -1;
        int to = -1;
        int first = rank * size / reach * reach;
        for (int slot = rank * size; slot < (rank + 1) * size; slot++) {
            for (int other = first; single[slot] && other < first + reach; other++) {
                double shift = (double) (loads[row[slot]] - loads[row[other]]);
                double peak = Math.max(rankLoads[rank] - shift, rankLoads[other / size] + shift);
                if (single[other] && peak < best) {
                    best = peak;
                    from = slot;
                    to = other;
                }
            }
        }
        if (from < 0) {
            return false;
        }
        int expert = row[from];
        double shift = (double) (loads[expert] - loads[row[to]]);
        rankLoads[rank] -= shift;
        rankLoads[to / size] += shift;
        row[from] = row[to];
        row[to] = expert;
        return true;
    }

    private int busiest() {
        int busiest = 0;
        for (int rank = 1; rank < rankLoads.length; rank++) {
            busiest = rankLoads[rank] > rankLoads[busiest] ? rank : busiest;
        }
        return busiest;
    }
}

package dev.ballast.experts.planner.start;

import dev.ballast.experts.planner.layer.MinHeap;
import java.util.Arrays;

/** Gives each spare slot to the expert whose copies are heaviest, which makes the heaviest copy as light as it can be. */
public final class Replication {
    public final int[] copies;
    /** The load of one copy of each expert. */
    public final double[] share;
    /** The heaviest copy after 0, 1, 2... spare slots were given. */
    public final double[] heaviestAfter;

    public Replication(double[] weight, int ranks, int slots) {
        int spares = slots - weight.length;
        copies = new int[weight.length];
        Arrays.fill(copies, 1);
        share = weight.clone();
        heaviestAfter = new double[spares + 1];
        MinHeap heaviest = new MinHeap(weight.length);
        double cutoff = cutoff(weight, spares);
        for (int expert = 0; expert < weight.length; expert++) {
            if (weight[expert] >= cutoff) {
                heaviest.add(expert, -weight[expert]);
            }
        }
        double onEveryRank = 0;
        for (int given = 0; ; given++) {
            while (!heaviest.isEmpty() && copies[heaviest.top()] == ranks) {
                onEveryRank = Math.max(onEveryRank, share[heaviest.removeTop()]);
            }
            int expert = heaviest.top();
            heaviestAfter[given] = heaviest.isEmpty() ? onEveryRank : Math.max(onEveryRank, share[expert]);
            if (given == spares) {
                break;
            }
            share[expert] = weight[expert] / ++copies[expert];
            heaviest.rekeyTop(-share[expert]);
        }
    }

    /** The mean, when more experts reach it than there are spare slots: no lighter one can then get a copy. */
    private static double cutoff(double[] weight, int spares) {
        double mean = 0;
        for (double each : weight) {
            mean += each;
        }
        mean /= weight.length;
        int reaching = 0;
        for (double each : weight) {
            reaching += each >= mean ? 1 : 0;
        }
        return reaching > spares ? mean : 0;
    }
}

package dev.ballast.experts.planner.balance;

import java.util.SplittableRandom;

/**
 * How a search weighs its changes.
 *
 * @param reach only load above peak - reach * (peak - mean) is penalised. A short reach lowers the peak now, and a
 *     long one prepares for the peak many moves later
 * @param swapCost what a swap's moves count beside a new copy's
 * @param jitter up to what part is added at random to each change's cost
 */
public record ChangeWeights(double reach, double swapCost, double jitter, long seed) {
    public static final ChangeWeights STEADY = new ChangeWeights(3, 1, 0, 0);
    static final ChangeWeights HEDGING = new ChangeWeights(2, 1, 0, 0);

    /** One of many weightings, so that each try from the same row goes another way. */
    public static ChangeWeights erratic(SplittableRandom random) {
        return new ChangeWeights(
                random.nextDouble(1.2, 4), random.nextDouble(0.8, 1.8), random.nextDouble(0.1, 0.8), random.nextLong());
    }
}

package dev.ballast.experts.planner.cost;

import dev.ballast.experts.planner.PlanRequest;
import dev.ballast.experts.planner.Routing;
import dev.ballast.experts.planner.dispatch.Senders;
import java.util.Arrays;
import java.util.Random;

/**
 * Draws counts of a given mean and variance. The same key gives the same luck, so two placements are compared on the
 * same steps, and a score is the same at every call.
 */
final class Draws {
    /** From this mean a count is nearly normal. */
    private static final double LARGE = 12;
    /** Evenly spaced quantiles of the standard normal distribution. */
    private static final double[] NORMAL = quantiles(4096);

    private Draws() {}

    /** Fills {@code counts} with binomial draws. */
    static void fill(double[] counts, double mean, double variance, int key) {
        if (mean < 1e-9 || variance < 1e-6 * mean) {
            Arrays.fill(counts, mean < 1e-9 ? 0 : mean);
            return;
        }
        double chance = Math.max(1e-6, 1 - variance / mean);
        double trials = mean / chance;
        double deviation = Math.sqrt(variance);
        double skew = (1 - 2 * chance) / 6;
        double none = mean < LARGE ? FastMath.exp(trials * StrictMath.log1p(-chance)) : 0;
        int luck = Senders.scramble(key);
        for (int index = 0; index < counts.length; index++) {
            int quantile = Senders.scramble(luck + index) & (NORMAL.length - 1);
            double normal = NORMAL[quantile];
            counts[index] = mean < LARGE
                    ? binomial((quantile + 0.5) / NORMAL.length, none, trials, chance / (1 - chance))
                    : mean + deviation * normal + skew * (normal * normal - 1);
        }
    }

    /** So many steps of one layer, with each pick drawn by itself from the loads. */
    static Routing tokens(PlanRequest request, int layer, int steps) {
        double[] upTo = Arrays.stream(request.loads()[layer]).asDoubleStream().toArray();
        Arrays.parallelPrefix(upTo, Double::sum);
        Random random = new Random(layer);
        short[] picked = new short[steps * request.batch() * request.picks()];
        for (int pick = 0; pick < picked.length; pick++) {
            int found = Arrays.binarySearch(upTo, random.nextDouble() * upTo[upTo.length - 1]);
            picked[pick] = (short) (found < 0 ? -found - 1 : found);
        }
        return new Routing(1, request.picks(), picked, request.batch());
    }

    private static double binomial(double quantile, double none, double trials, double odds) {
        int count = 0;
        double exactly = none;
        for (double below = none; below < quantile && count < trials && count < 4 * LARGE; below += exactly) {
            exactly *= (trials - count) / (count + 1) * odds;
            count++;
        }
        return Math.min(count, trials);
    }

    private static double[] quantiles(int count) {
        double[] sample = new double[count];
        Random random = new Random(0);
        for (int index = 0; index < count; index += 2) {
            sample[index] = random.nextGaussian();
            sample[index + 1] = -sample[index];
        }
        Arrays.sort(sample);
        return sample;
    }
}

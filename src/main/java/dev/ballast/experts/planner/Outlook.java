package dev.ballast.experts.planner;

import java.util.List;

/** One layer's next window, as far as it can be foreseen. Loads are in units of the mean rank load. */
final class Outlook {
    final double[] mean;
    /** How much a rank's variance counts beside its mean: the b of {@link HedgedSearch}. */
    final double sharpness;
    /** Each expert's own variance, times b / 2. */
    final double[] variance;

    final int factors;
    /** The ways in which experts vary together, as {@code [expert * factors + factor]}, times the root of b / 2. */
    final double[] swing;

    Outlook(double[] mean, double sharpness, double[] ownVariance, List<double[]> swings) {
        this.mean = mean;
        this.sharpness = sharpness;
        factors = swings.size();
        variance = new double[mean.length];
        swing = new double[mean.length * factors];
        double scale = Math.sqrt(sharpness / 2);
        for (int expert = 0; expert < mean.length; expert++) {
            variance[expert] = ownVariance[expert] * sharpness / 2;
            for (int factor = 0; factor < factors; factor++) {
                swing[expert * factors + factor] = swings.get(factor)[expert] * scale;
            }
        }
    }
}

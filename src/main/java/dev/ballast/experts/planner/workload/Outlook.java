package dev.ballast.experts.planner.workload;

import dev.ballast.experts.planner.balance.HedgedSearch;
import java.util.List;

/** One layer's next window, as far as it can be foreseen. Loads are in units of the mean rank load. */
public final class Outlook {
    /** How much the error of the mean counts against a gain that seems to last. */
    private static final double DOUBT = 3;

    public final double[] mean;
    /** How much a rank's variance counts beside its mean: the b of {@link HedgedSearch}. */
    public final double sharpness;
    /** Each expert's own variance, times b / 2. */
    public final double[] variance;

    public final int factors;
    /** The ways in which experts vary together, as {@code [expert * factors + factor]}, times the root of b / 2. */
    public final double[] loading;

    /** For how many windows the load has stayed as it is, but for noise. */
    private final double steadyWindows;
    /** The standard error of a rank's load in {@link #mean}. */
    private final double error;

    Outlook(
            double[] mean,
            double steadyWindows,
            double error,
            double sharpness,
            double[] ownVariance,
            List<double[]> loadings) {
        this.mean = mean;
        this.steadyWindows = steadyWindows;
        this.error = error;
        this.sharpness = sharpness;
        factors = loadings.size();
        variance = new double[mean.length];
        loading = new double[mean.length * factors];
        double scale = Math.sqrt(sharpness / 2);
        for (int expert = 0; expert < mean.length; expert++) {
            variance[expert] = ownVariance[expert] * sharpness / 2;
            for (int factor = 0; factor < factors; factor++) {
                loading[expert * factors + factor] = loadings.get(factor)[expert] * scale;
            }
        }
    }

    /**
     * For how many windows a move's gain should last: as long as the load has been steady. But a gain that the error of
     * the mean could explain is gone with the next window, and larger ranks offer more such gains.
     */
    public double lasting(int slotsPerRank) {
        return Math.max(1, 1 / (1 / steadyWindows + DOUBT * error * slotsPerRank));
    }
}

package dev.ballast.federation.selection;

import java.util.Arrays;
import java.util.stream.DoubleStream;

/**
 * Oort's score, with the figures that it takes from all candidates.
 *
 * @param preferredSeconds clients that take longer are penalised
 * @param unexploredLoss the loss that is assumed of a client that has reported none
 */
public record UtilityScale(double clip, double low, double range, double preferredSeconds, double unexploredLoss) {
    private static final double STRAGGLER_EXPONENT = 2;

    static UtilityScale of(
            DoubleStream utilities, double clipQuantile, double preferredSeconds, double unexploredLoss) {
        double[] positive = utilities.filter(utility -> utility > 0).toArray();
        double low = 0.999 * Arrays.stream(positive).min().orElse(0);
        double range = Math.max(Arrays.stream(positive).max().orElse(0) - low, 1e-4);
        double clip = Ranking.quantile(Arrays.stream(positive), clipQuantile, 0);
        return new UtilityScale(clip, low, range, preferredSeconds, unexploredLoss);
    }

    double score(double utility, int round, int reportedRound, double seconds) {
        return score(utility, round, reportedRound) * penalty(seconds);
    }

    /** Without the penalty for being slow. */
    double score(double utility, int round, int reportedRound) {
        double staleness = Math.sqrt(0.1 * Math.log(round) / reportedRound);
        return Math.max(0, Math.min(utility, clip) - low) / range + staleness;
    }

    double penalty(double seconds) {
        return seconds > preferredSeconds ? Math.pow(preferredSeconds / seconds, STRAGGLER_EXPONENT) : 1;
    }
}

package dev.ballast.experts.rules.trial;

import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * The engine's time over Ballast's, stalls included, after so many comparisons.
 *
 * @param low with {@code high}, the 99% interval. They are null while there is too little evidence for one
 */
public record Estimate(
        int comparisons,
        double speedup,
        @Nullable Double low,
        @Nullable Double high) {
    private static final double NEGLIGIBLE = 0.01;

    /** With fewer, noise that is far from normal could pass for a gain: ten coins agree once in 512 times. */
    private static final int FEWEST_COMPARISONS = 10;

    Verdict verdict() {
        if (comparisons < FEWEST_COMPARISONS || low == null || high == null) {
            return Verdict.RUNNING;
        }
        if (low >= 1 - NEGLIGIBLE && high <= 1 + NEGLIGIBLE) {
            return Verdict.NO_DIFFERENCE;
        }
        if (low > 1) {
            return Verdict.FASTER;
        }
        return high < 1 ? Verdict.SLOWER : Verdict.RUNNING;
    }

    String describe() {
        return String.format(Locale.ROOT, "a speed-up of %.3f", speedup)
                + (low == null || high == null
                        ? ", with no interval yet"
                        : String.format(Locale.ROOT, " (99%% interval %.3f to %.3f)", low, high));
    }
}

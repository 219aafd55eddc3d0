package dev.ballast.experts.planner.workload;

import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The means, variances and covariances of experts' counts in a sample. Covariances are worked out on first use. */
final class Moments {
    final double[] mean;
    final double[] variance;

    /** How many observations of equal weight the sample is worth. */
    private final double observations;

    private final Supplier<float[][]> pairing;
    private float @Nullable [][] paired;

    private Moments(double[] mean, double[] variance, double observations, Supplier<float[][]> pairing) {
        this.mean = mean;
        this.variance = variance;
        this.observations = observations;
        this.pairing = pairing;
    }

    static Moments ofRuns(List<double[]> runs, List<Double> sizes) {
        int experts = runs.get(0).length;
        double all = sizes.stream().mapToDouble(size -> size).sum();
        double[] mean = new double[experts];
        double squares = 0;
        for (int run = 0; run < runs.size(); run++) {
            double weight = sizes.get(run) / all;
            squares += weight * weight;
            for (int expert = 0; expert < experts; expert++) {
                mean[expert] += weight * runs.get(run)[expert];
            }
        }
        double[] variance = new double[experts];
        float[][] deviations = new float[runs.size()][experts];
        for (int run = 0; run < runs.size(); run++) {
            double scale = Math.sqrt(sizes.get(run) / all / Math.max(1e-9, 1 - squares));
            for (int expert = 0; expert < experts; expert++) {
                double deviation = scale * (runs.get(run)[expert] - mean[expert]);
                deviations[run][expert] = (float) deviation;
                variance[expert] += deviation * deviation;
            }
        }
        return new Moments(mean, variance, 1 / squares, () -> products(deviations, experts));
    }

    /** Of single tokens, given as {@code [token][pick]}. */
    static Moments ofTokens(short[] picked, int picks, int experts) {
        int tokens = picked.length / picks;
        double[] mean = new double[experts];
        for (short expert : picked) {
            if (expert >= 0) {
                mean[expert] += 1.0 / tokens;
            }
        }
        double[] variance = new double[experts];
        for (int expert = 0; expert < experts; expert++) {
            variance[expert] = Math.max(0, mean[expert] * (1 - mean[expert]));
        }
        return new Moments(mean, variance, tokens, () -> pickedTogether(picked, picks, mean));
    }

    double trace() {
        double sum = 0;
        for (double each : variance) {
            sum += each;
        }
        return sum;
    }

    /** Rows are empty if there are too many experts. */
    float[][] paired() {
        if (paired == null) {
            paired = mean.length > Covariance.MOST_PAIRED_EXPERTS ? new float[mean.length][0] : pairing.get();
        }
        return paired;
    }

    /** The part of the squared covariances beyond what experts that vary alone would show in such a sample. */
    double realPart() {
        double seen = 0;
        double chance = 0;
        float[][] rows = paired();
        for (int expert = 0; expert < rows.length; expert++) {
            for (int other = expert + 1; other < rows[expert].length; other++) {
                seen += (double) rows[expert][other] * rows[expert][other];
                chance += variance[expert] * variance[other];
            }
        }
        return seen > 0 && observations > 1 ? Math.max(0, 1 - chance / (observations - 1) / seen) : 0;
    }

    private static float[][] products(float[][] deviations, int experts) {
        float[][] sums = new float[experts][experts];
        for (int expert = 0; expert < experts; expert++) {
            float[] row = sums[expert];
            for (float[] run : deviations) {
                float own = run[expert];
                for (int other = 0; other < experts; other++) {
                    row[other] += own * run[other];
                }
            }
        }
        return sums;
    }

    private static float[][] pickedTogether(short[] picked, int picks, double[] mean) {
        int[][] counts = new int[mean.length][mean.length];
        for (int first = 0; first < picked.length; first += picks) {
            for (int pick = first; pick < first + picks; pick++) {
                for (int other = first; other < pick && picked[pick] >= 0; other++) {
                    if (picked[other] >= 0) {
                        counts[picked[pick]][picked[other]]++;
                    }
                }
            }
        }
        double each = (double) picks / picked.length;
        float[][] paired = new float[mean.length][mean.length];
        for (int expert = 0; expert < mean.length; expert++) {
            for (int other = 0; other < mean.length; other++) {
                double both = each * (counts[expert][other] + counts[other][expert]);
                paired[expert][other] = (float) (both - mean[expert] * mean[other]);
            }
        }
        return paired;
    }
}

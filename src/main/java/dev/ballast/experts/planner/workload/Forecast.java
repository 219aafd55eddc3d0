package dev.ballast.experts.planner.workload;

import dev.ballast.experts.planner.layer.Layer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Foresees one layer's next window from its recent ones. It tells noise from drift by whether windows two apart differ
 * more than neighbours do. Windows that differ from the newest by noise alone are averaged. The others show the
 * directions in which the load has moved, and may move again.
 */
public final class Forecast {
    /** Drift counts this many times as much as noise against a window, because it does not average out. */
    private static final double DRIFT_PENALTY = 6;
    /** What is left of a window's weight one window later, in the mean and in the swings. */
    private static final double MEAN_DECAY = 0.95;

    private static final double SWING_DECAY = 0.9;
    /** A window from another workload counts as this many typical steps in its direction, however far it is. */
    private static final double SWING_CLIP = 4;
    /** The part of the noise that recurs: experts that one request uses together. */
    private static final double NOISE_SWING = 0.3;
    /** The part of a typical step that goes where no earlier window has been. */
    private static final double NOVELTY = 0.3;
    /** No rank's load is taken to be known better than this. */
    private static final double LEAST_SPREAD = 0.01;
    /** The change in a rank's load that is assumed until windows show the real one. */
    private static final double FIRST_STEP = 0.03;
    /** The part of an expert's variance that is judged by its past rather than by its size. */
    private static final double OWN_HISTORY = 0.3;

    /** A window in which a rank's load had drifted this far counts as half a steady one. */
    private static final double STEADY_SPREAD = 0.02;

    private static final int FACTORS = 6;

    private final int ranks;
    /** Newest first, without the empty ones, in units of the mean rank load. */
    private final List<double[]> windows = new ArrayList<>();
    /** These and all distances are variances of a rank's load. */
    private final double[] noise;

    private double typicalStep;

    private Forecast(List<long[]> newestFirst, int ranks) {
        this.ranks = ranks;
        noise = new double[newestFirst.size()];
        for (long[] window : newestFirst) {
            double total = Layer.total(window);
            if (total > 0) {
                noise[windows.size()] = ranks / total;
                windows.add(Layer.weights(window, ranks));
            }
        }
    }

    /** The newest window must have load. */
    public static Outlook of(List<long[]> newestFirst, int ranks) {
        Forecast forecast = new Forecast(newestFirst, ranks);
        forecast.calibrate();
        return forecast.outlook();
    }

    /** Corrects the noise, which starts as that of counting independent tokens, by what the windows show. */
    private void calibrate() {
        int count = windows.size();
        double[] steps = distances(1);
        double prior = FIRST_STEP * FIRST_STEP + 2 * noise[0];
        typicalStep = count < 2 ? prior : count == 2 ? Math.min(prior, steps[0]) : lowerMedian(steps);
        double counting = lowerMedian(Arrays.copyOf(noise, count));
        double seen = count < 3
                ? Math.min(counting, typicalStep / 2)
                : Math.min(typicalStep / 2, Math.max(counting, typicalStep - lowerMedian(distances(2)) / 2));
        for (int age = 0; age < count; age++) {
            noise[age] = 1e-12 + (seen < counting ? noise[age] * seen / counting : noise[age] + seen - counting);
        }
    }

    private Outlook outlook() {
        int count = windows.size();
        int experts = windows.get(0).length;
        double[] mean = new double[experts];
        double[] drift = new double[count];
        double[] trust = new double[count];
        double allTrust = 0;
        double steady = 0;
        double fading = 1;
        for (int age = 0; age < count; age++) {
            drift[age] = Math.max(0, distance(windows.get(age), windows.get(0)) - noise[age] - noise[0]);
            trust[age] = fading / (noise[age] + DRIFT_PENALTY * drift[age] * drift[age] / (drift[age] + noise[0]));
            allTrust += trust[age];
            steady += fading / (1 + drift[age] / (STEADY_SPREAD * STEADY_SPREAD));
            fading *= MEAN_DECAY;
        }
        for (int age = 0; age < count; age++) {
            for (int expert = 0; expert < experts; expert++) {
                mean[expert] += trust[age] / allTrust * windows.get(age)[expert];
            }
        }
        List<double[]> swings = swings(mean, drift);
        double usualNoise = lowerMedian(Arrays.copyOf(noise, count));
        double unforeseen = usualNoise + 1 / allTrust + NOVELTY * Math.max(0, typicalStep - 2 * usualNoise);
        double sharpness = Math.sqrt(2 * StrictMath.log(ranks + 1.0) / (unforeseen + LEAST_SPREAD * LEAST_SPREAD));
        return new Outlook(
                mean,
                steady,
                Math.sqrt(1 / allTrust),
                sharpness,
                ownVariance(mean, swings, unforeseen),
                strongest(swings));
    }

    private List<double[]> swings(double[] mean, double[] drift) {
        List<double[]> swings = new ArrayList<>();
        double allFading = (1 - StrictMath.pow(SWING_DECAY, drift.length)) / (1 - SWING_DECAY);
        double fading = 1;
        for (int age = 0; age < drift.length; age++) {
            double real = (drift[age] + NOISE_SWING * noise[age]) / (drift[age] + noise[age]);

            double clipped = 1 / (1 + drift[age] / (SWING_CLIP * typicalStep + 1e-12));
            double scale = Math.sqrt(fading / allFading * real * clipped);
            double[] swing = new double[mean.length];
            for (int expert = 0; expert < mean.length; expert++) {
                swing[expert] = scale * (windows.get(age)[expert] - mean[expert]);
            }
            swings.add(swing);
            fading *= SWING_DECAY;
        }
        return swings;
    }

    /** Shares the unforeseen variance among experts: more to the busy ones, and to those that have varied. */
    private double[] ownVariance(double[] mean, List<double[]> swings, double unforeseen) {
        double[] bySize = new double[mean.length];
        double[] byHistory = new double[mean.length];
        double allSize = 0;
        double allHistory = Double.MIN_NORMAL;
        for (int expert = 0; expert < mean.length; expert++) {
            bySize[expert] = mean[expert] * Math.sqrt(mean[expert]);
            for (double[] swing : swings) {
                byHistory[expert] += swing[expert] * swing[expert];
            }
            allSize += bySize[expert];
            allHistory += byHistory[expert];
        }
        double[] variance = new double[mean.length];
        for (int expert = 0; expert < mean.length; expert++) {
            double part = (1 - OWN_HISTORY) * bySize[expert] / allSize + OWN_HISTORY * byHistory[expert] / allHistory;
            variance[expert] = unforeseen * ranks * part;
        }
        return variance;
    }

    /** The few directions that carry most of the swings' covariance, by power iteration. It uses them up. */
    private static List<double[]> strongest(List<double[]> swings) {
        List<double[]> kept = new ArrayList<>();
        while (kept.size() < Math.min(FACTORS, swings.size())) {
            double[] direction = swings.get(0);
            for (double[] swing : swings) {
                direction = dot(swing, swing) > dot(direction, direction) ? swing : direction;
            }
            if (dot(direction, direction) < 1e-9) {
                break;
            }
            double[] mix = new double[swings.size()];
            for (int round = 0; round < 3; round++) {
                for (int index = 0; index < mix.length; index++) {
                    mix[index] = dot(swings.get(index), direction);
                }
                double length = Math.sqrt(dot(mix, mix));
                direction = new double[direction.length];
                for (int index = 0; index < mix.length; index++) {
                    mix[index] /= length;
                    addTo(direction, mix[index], swings.get(index));
                }
            }
            for (int index = 0; index < mix.length; index++) {
                addTo(swings.get(index), -mix[index], direction);
            }
            kept.add(direction);
        }
        return kept;
    }

    private double[] distances(int lag) {
        double[] distances = new double[Math.max(0, windows.size() - lag)];
        for (int age = 0; age < distances.length; age++) {
            distances[age] = distance(windows.get(age), windows.get(age + lag));
        }
        return distances;
    }

    private double distance(double[] window, double[] other) {
        double sum = 0;
        for (int expert = 0; expert < window.length; expert++) {
            sum += (window[expert] - other[expert]) * (window[expert] - other[expert]);
        }
        return sum / ranks;
    }

    private static double lowerMedian(double[] values) {
        double[] sorted = values.clone();
        Arrays.sort(sorted);
        return sorted[(sorted.length - 1) / 2];
    }

    private static double dot(double[] left, double[] right) {
        double sum = 0;
        for (int index = 0; index < left.length; index++) {
            sum += left[index] * right[index];
        }
        return sum;
    }

    static void addTo(double[] sum, double times, double[] values) {
        for (int index = 0; index < sum.length; index++) {
            sum[index] += times * values[index];
        }
    }
}

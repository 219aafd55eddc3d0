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
    /** What is left of a window's weight one window later, in the mean and in the shifts. */
    private static final double MEAN_DECAY = 0.95;

    private static final double SHIFT_DECAY = 0.9;
    /** A window from another workload counts as this many typical changes in its direction, however far it is. */
    private static final double SHIFT_CLIP = 4;
    /** The part of the noise that recurs: experts that one request uses together. */
    private static final double NOISE_SHIFT = 0.3;
    /** The part of a typical change that goes where no earlier window has been. */
    private static final double NOVELTY = 0.3;
    /** No rank's load is taken to be known better than this. */
    private static final double LEAST_SPREAD = 0.01;
    /** The change in a rank's load that is assumed until windows show the real one. */
    private static final double FIRST_CHANGE = 0.03;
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

    private double typicalChange;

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
        double[] changes = distances(1);
        double prior = FIRST_CHANGE * FIRST_CHANGE + 2 * noise[0];
        typicalChange = count < 2 ? prior : count == 2 ? Math.min(prior, changes[0]) : lowerMedian(changes);
        double counting = lowerMedian(Arrays.copyOf(noise, count));
        double seen = count < 3
                ? Math.min(counting, typicalChange / 2)
                : Math.min(typicalChange / 2, Math.max(counting, typicalChange - lowerMedian(distances(2)) / 2));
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
        List<double[]> shifts = shifts(mean, drift);
        double usualNoise = lowerMedian(Arrays.copyOf(noise, count));
        double unforeseen = usualNoise + 1 / allTrust + NOVELTY * Math.max(0, typicalChange - 2 * usualNoise);
        double sharpness = Math.sqrt(2 * StrictMath.log(ranks + 1.0) / (unforeseen + LEAST_SPREAD * LEAST_SPREAD));
        return new Outlook(
                mean,
                steady,
                Math.sqrt(1 / allTrust),
                sharpness,
                ownVariance(mean, shifts, unforeseen),
                strongest(shifts));
    }

    private List<double[]> shifts(double[] mean, double[] drift) {
        List<double[]> shifts = new ArrayList<>();
        double allFading = (1 - StrictMath.pow(SHIFT_DECAY, drift.length)) / (1 - SHIFT_DECAY);
        double fading = 1;
        for (int age = 0; age < drift.length; age++) {
            double real = (drift[age] + NOISE_SHIFT * noise[age]) / (drift[age] + noise[age]);

            double clipped = 1 / (1 + drift[age] / (SHIFT_CLIP * typicalChange + 1e-12));
            double scale = Math.sqrt(fading / allFading * real * clipped);
            double[] shift = new double[mean.length];
            for (int expert = 0; expert < mean.length; expert++) {
                shift[expert] = scale * (windows.get(age)[expert] - mean[expert]);
            }
            shifts.add(shift);
            fading *= SHIFT_DECAY;
        }
        return shifts;
    }

    /** Shares the unforeseen variance among experts: more to the busy ones, and to those that have varied. */
    private double[] ownVariance(double[] mean, List<double[]> shifts, double unforeseen) {
        double[] bySize = new double[mean.length];
        double[] byHistory = new double[mean.length];
        double allSize = 0;
        double allHistory = Double.MIN_NORMAL;
        for (int expert = 0; expert < mean.length; expert++) {
            bySize[expert] = mean[expert] * Math.sqrt(mean[expert]);
            for (double[] shift : shifts) {
                byHistory[expert] += shift[expert] * shift[expert];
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

    /** The few directions that carry most of the shifts' covariance, by power iteration. It uses them up. */
    private static List<double[]> strongest(List<double[]> shifts) {
        List<double[]> kept = new ArrayList<>();
        while (kept.size() < Math.min(FACTORS, shifts.size())) {
            double[] direction = shifts.get(0);
            for (double[] shift : shifts) {
                direction = dot(shift, shift) > dot(direction, direction) ? shift : direction;
            }
            if (dot(direction, direction) < 1e-9) {
                break;
            }
            double[] mix = new double[shifts.size()];
            for (int round = 0; round < 3; round++) {
                for (int index = 0; index < mix.length; index++) {
                    mix[index] = dot(shifts.get(index), direction);
                }
                double length = Math.sqrt(dot(mix, mix));
                direction = new double[direction.length];
                for (int index = 0; index < mix.length; index++) {
                    mix[index] /= length;
                    addTo(direction, mix[index], shifts.get(index));
                }
            }
            for (int index = 0; index < mix.length; index++) {
                addTo(shifts.get(index), -mix[index], direction);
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

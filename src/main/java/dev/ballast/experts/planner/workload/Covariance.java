package dev.ballast.experts.planner.workload;
import dev.ballast.experts.planner.layer.Layer;
import dev.ballast.experts.planner.dispatch.Senders;
import dev.ballast.experts.planner.Dispatch;

import java.util.ArrayList;
import java.util.List;

/**
 * How one layer's experts vary together from step to step, in units of a step's mean rank load. A plan that is fitted
 * to this, and not to the sampled steps themselves, learns far less of their accidents.
 *
 * <p>It has two parts, which differ for an expert with several copies. The <i>local</i> part comes with particular
 * tokens, and reaches only the copy that serves them. The <i>common</i> part lifts all copies alike.
 */
public final class Covariance {
    /** Beyond this, pairs of experts would take too much memory, and each is taken to vary alone. */
    static final int MOST_PAIRED_EXPERTS = 1024;

    private static final int MOST_RUNS = 256;
    /** Runs of tokens that vary less than this beyond independent ones are taken to be independent. */
    private static final double LEAST_EXCESS = 0.15;
    /** The part of what requests have in common that is judged by what single tokens have: they are many more. */
    private static final double TOKEN_PRIOR = 0.15;
    /** How many lengths of run are used, each a quarter of the last. */
    private static final int LENGTHS = 3;

    public final int experts;
    /** Each expert's local and common variance, side by side. */
    public final double[] alone;
    /** For each expert, its local and common covariance with each other, side by side. Rows may be empty. */
    public final float[][] paired;

    private Covariance(int experts) {
        this.experts = experts;
        alone = new double[2 * experts];
        paired = new float[experts][experts > MOST_PAIRED_EXPERTS ? 0 : 2 * experts];
    }

    /** From single steps. Covariances are shrunk by the part of them that so few steps would show by chance. */
    public static Covariance ofSteps(List<long[]> steps, int experts, Senders senders) {
        int ranks = senders.ranks.length;
        List<double[]> runs = new ArrayList<>();
        List<Double> sizes = new ArrayList<>();
        int count = Math.min(MOST_RUNS, steps.size());
        for (int index = 0; index < count; index++) {
            long[] step = steps.get((int) ((long) index * steps.size() / count));
            if (Layer.total(step) > 0) {
                runs.add(Layer.weights(step, ranks));
                sizes.add(Layer.total(step));
            }
        }
        Covariance covariance = new Covariance(experts);
        if (runs.isEmpty()) {
            return covariance;
        }
        Moments seen = Moments.ofRuns(runs, sizes);
        double counting = (double) ranks
                * runs.size()
                / sizes.stream().mapToDouble(size -> size).sum();
        if (runs.size() > 1) {
            counting = Math.min(counting, seen.trace() / ranks);
        }
        double local = senders.dispatch == Dispatch.EVEN ? 0 : 0.5;
        double real = seen.realPart();
        covariance.add(seen, real * local, real * (1 - local));
        for (int expert = 0; expert < experts; expert++) {
            double chance = counting * seen.mean[expert];
            double excess = Math.max(0, seen.variance[expert] - chance);
            covariance.alone[2 * expert] = chance + local * excess;
            covariance.alone[2 * expert + 1] = (1 - local) * excess;
        }
        return covariance;
    }

    /**
     * From single tokens. A step of independent tokens varies as one token does, times their number. Tokens of one
     * request are alike, which adds an excess. Whole steps show how large that is, but they are few, so its directions
     * are also taken from shorter runs.
     */
    public static Covariance ofTokens(short[] picked, int picks, int batch, int experts, Senders senders) {
        int ranks = senders.ranks.length;
        double scale = (double) ranks * ranks / batch / picks / picks;
        Moments single = Moments.ofTokens(picked, picks, experts);
        Covariance covariance = new Covariance(experts);
        covariance.add(single, scale, 0);
        int longest = Math.min(batch, picked.length / picks / 4);
        if (longest < 2 || single.trace() == 0) {
            return covariance;
        }
        List<Moments> runs = new ArrayList<>();
        for (int length = longest; length > 1 && runs.size() < LENGTHS; length /= 4) {
            Moments run = ofRuns(picked, picks, experts, length);
            if (run.trace() < (1 + LEAST_EXCESS) * single.trace()) {
                break;
            }
            runs.add(run);
        }
        if (runs.isEmpty()) {
            return covariance;
        }
        double excess = runs.get(0).trace() - single.trace();
        int sentTogether = Math.max(
                1,
                longest
                        / (senders.dispatch == Dispatch.NEAREST && senders.onNode.length > 1
                                ? senders.onNode.length
                                : ranks));
        double nearby = senders.dispatch == Dispatch.EVEN
                ? 0
                : ofRuns(picked, picks, experts, sentTogether).trace() - single.trace();
        double local = Math.max(0, Math.min(1, nearby / excess));
        double fromTokens = TOKEN_PRIOR * excess / single.trace();
        for (Moments run : runs) {
            double weight = (1 - TOKEN_PRIOR) / runs.size() * excess / (run.trace() - single.trace());
            covariance.add(run, scale * weight * local, scale * weight * (1 - local));
            fromTokens -= weight;
        }
        covariance.add(single, scale * fromTokens * local, scale * fromTokens * (1 - local));
        return covariance;
    }

    /** Adds what is not known of the next window's mean. */
    public void add(Outlook outlook) {
        double scale = 2 / outlook.sharpness;
        int factors = outlook.factors;
        for (int expert = 0; expert < experts; expert++) {
            alone[2 * expert + 1] +=
                    scale * (outlook.variance[expert] + together(outlook.swing, factors, expert, expert));
            for (int other = 0; 2 * other < paired[expert].length; other++) {
                paired[expert][2 * other + 1] += (float) (scale * together(outlook.swing, factors, expert, other));
            }
        }
    }

    public double trace() {
        double sum = 0;
        for (double variance : alone) {
            sum += variance;
        }
        return sum;
    }

    private void add(Moments moments, double local, double common) {
        for (int expert = 0; expert < experts; expert++) {
            alone[2 * expert] += local * moments.variance[expert];
            alone[2 * expert + 1] += common * moments.variance[expert];
            float[] row = moments.paired()[expert];
            for (int other = 0; other < row.length; other++) {
                paired[expert][2 * other] += (float) (local * row[other]);
                paired[expert][2 * other + 1] += (float) (common * row[other]);
            }
        }
    }

    private static double together(double[] swing, int factors, int expert, int other) {
        double sum = 0;
        for (int factor = 0; factor < factors; factor++) {
            sum += swing[expert * factors + factor] * swing[other * factors + factor];
        }
        return sum;
    }

    /** Of overlapping runs of consecutive tokens, scaled so that independent tokens would give what one token does. */
    private static Moments ofRuns(short[] picked, int picks, int experts, int length) {
        int tokens = picked.length / picks;
        int count = Math.min(MOST_RUNS, 2 * tokens / length);
        double each = 1 / Math.sqrt(length);
        List<double[]> runs = new ArrayList<>();
        List<Double> sizes = new ArrayList<>();
        for (int run = 0; run < count; run++) {
            int first = (int) ((long) run * (tokens - length) / (count - 1));
            double[] counts = new double[experts];
            for (int pick = first * picks; pick < (first + length) * picks; pick++) {
                if (picked[pick] >= 0) {
                    counts[picked[pick]] += each;
                }
            }
            runs.add(counts);
            sizes.add(1.0);
        }
        return Moments.ofRuns(runs, sizes);
    }
}

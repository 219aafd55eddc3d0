package dev.ballast.experts.planner.workload;

import dev.ballast.experts.planner.Costs;
import dev.ballast.experts.planner.Dispatch;
import dev.ballast.experts.planner.PlanRequest;
import dev.ballast.experts.planner.Routing;
import dev.ballast.experts.planner.dispatch.Senders;
import dev.ballast.experts.planner.layer.Layer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The picks that one layer's experts will get in a step: their means, and how they vary from step to step. A plan that
 * is fitted to these moments, and not to sampled steps, learns far less of the sample's accidents.
 */
public final class Demand {
    /** Beyond this, pairs of experts would take too much memory, and each is taken to vary alone. */
    private static final int MOST_PAIRED_EXPERTS = 1024;
    /** A rank's picks where the size of a step is unknown: so many that counting them adds no noise. */
    private static final double COUNTLESS = 1e6;

    /** The most steps or runs that are used, times the experts. */
    private static final int RUNS_BY_EXPERTS = 16_384;
    /** Runs of tokens that vary less than this beyond independent ones are taken to be independent. */
    private static final double LEAST_EXCESS = 0.15;
    /** The part of what requests have in common that is judged by what single tokens have: they are many more. */
    private static final double TOKEN_PRIOR = 0.15;
    /** Other requests will come than those of the sample. Their mean token differs by this part of a token's variance. */
    private static final double DRIFT = 0.02;
    /** How many lengths of run are used, each a quarter of the last. */
    private static final int LENGTHS = 3;

    /** The picks of a step, over all ranks. */
    public final double total;

    public final double[] mean;
    /** Variance that comes with particular tokens. A copy with a part of the tokens has that part of it. */
    public final double[] local;
    /** Variance that lifts all copies alike. A copy with a part of the tokens has the square of that part of it. */
    public final double[] common;
    /** Of each two experts, or null if they are independent. The diagonal means nothing. */
    public float @Nullable [][] covariance;
    /** The tokens of a step that pick both of two experts, or null if picks are independent. */
    public float @Nullable [][] together;
    /** How many times more one sender's picks vary than those of independent tokens would. */
    public double burstiness = 1;

    private final int experts;
    private final int mostRuns;
    private final Senders senders;

    /** The weights are the expected loads, in units of the mean rank load. */
    public Demand(PlanRequest request, int layer, double[] weight, @Nullable Outlook outlook, Senders senders) {
        this.senders = senders;
        experts = weight.length;
        mostRuns = Math.max(32, Math.min(256, RUNS_BY_EXPERTS / experts));
        Routing routing = request.routing();
        List<long[]> steps = sample(request.steps(), layer);
        total = picksOfStep(request, steps);
        mean = Arrays.stream(weight)
                .map(each -> each * total / senders.ranks.length)
                .toArray();
        local = mean.clone();
        common = new double[experts];
        if (routing != null) {
            short[] picked = routing.ofLayer(layer);
            together = experts > MOST_PAIRED_EXPERTS ? null : pickedTogether(picked, routing);
            if (request.steps().size() <= routing.tokens() / routing.stepTokens()) {
                addTokens(picked, routing);
                steps = List.of();
            }
        } else if (request.routerGroups() != null && experts <= MOST_PAIRED_EXPERTS && sharesCopies(request.costs())) {
            together = request.routerGroups().together(mean, request.batch(), request.picks());
        }
        if (steps.size() > 1) {
            addSteps(steps);
        }
        if (outlook != null) {
            add(outlook);
        }
    }

    private static boolean sharesCopies(@Nullable Costs costs) {
        return costs != null && costs.exchange().sharesCopies();
    }

    private List<long[]> sample(List<long[][]> steps, int layer) {
        int count = Math.min(mostRuns, steps.size());
        return IntStream.range(0, count)
                .mapToObj(index -> steps.get((int) ((long) index * steps.size() / count))[layer])
                .filter(step -> Layer.total(step) > 0)
                .toList();
    }

    private double picksOfStep(PlanRequest request, List<long[]> steps) {
        if (request.costs() != null || request.routing() != null) {
            return (double) request.batch() * request.picks();
        }
        // Large steps take most of the time, so the typical step is the one that a typical pick is in.
        double all = steps.stream().mapToDouble(Layer::total).sum();
        return all == 0
                ? COUNTLESS * senders.ranks.length
                : steps.stream()
                        .mapToDouble(Layer::total)
                        .map(size -> size * size / all)
                        .sum();
    }

    /** Variances and covariances are shrunk by the part of them that so few steps would show by chance. */
    private void addSteps(List<long[]> steps) {
        double[] sizes = steps.stream().mapToDouble(Layer::total).toArray();
        List<double[]> scaled =
                steps.stream().map(step -> Layer.weights(step, total)).toList();
        float[][] deviations = deviations(scaled, sizes);
        double[] variance = variances(deviations);
        double all = Arrays.stream(sizes).sum();
        double unequal =
                Arrays.stream(sizes).map(size -> size * size / all / all).sum();
        double freedom = Math.max(1e-9, 1 / unequal - 1);
        // What counting alone would show, and one standard error more.
        double counting = total * (sizes.length - 1) / all / (unequal * freedom) * (1 + Math.sqrt(2 / freedom));
        double ofSenders = senders.takeTurns() && senders.dispatch != Dispatch.TABLE ? 0 : 0.5;
        double chance = 0;
        for (int expert = 0; expert < experts; expert++) {
            double excess = Math.max(0, variance[expert] - counting * mean[expert]);
            local[expert] += ofSenders * excess;
            common[expert] += (1 - ofSenders) * excess;
            chance += variance[expert];
        }
        // Both sums are over pairs of different experts. Two steps' product gives the first without the pairs.
        double squares = Arrays.stream(variance).map(each -> each * each).sum();
        double seen = -squares;
        for (int one = 0; one < deviations.length; one++) {
            for (int other = 0; other <= one; other++) {
                double product = dot(deviations[one], deviations[other]);
                seen += (one == other ? 1 : 2) * product * product;
            }
        }
        double real = seen > 0 ? 1 - (chance * chance - squares) / freedom / seen : 0;
        if (real > 0) {
            addProducts(deviations, real);
        }
    }

    /**
     * A step of independent tokens varies as one token does, times their number. Tokens of one request are alike, which
     * adds an excess. Whole steps show how large that is, but they are few, so shorter runs also give its directions.
     */
    private void addTokens(short[] picked, Routing routing) {
        int batch = routing.batch();
        double[] sampled = Layer.weights(counts(picked, 0, picked.length), total);
        double[] alone = Arrays.stream(sampled)
                .map(picks -> picks * Math.max(0, 1 - picks / batch))
                .toArray();
        double independent = Arrays.stream(alone).sum();
        int longest = Math.min(batch, routing.tokens() / 4);
        double[] excess = new double[experts];
        double allExcess = 0;
        List<float[][]> lengths = new ArrayList<>();
        for (int length = longest; length > 1 && lengths.size() < LENGTHS && independent > 0; length /= 4) {
            float[][] runs = runs(picked, routing, length);
            if (sum(runs) < (1 + LEAST_EXCESS) * independent) {
                break;
            }
            allExcess = lengths.isEmpty() ? sum(runs) - independent : allExcess;
            lengths.add(runs);
        }
        double ofTokens = allExcess == 0 ? 0 : TOKEN_PRIOR * allExcess / independent;
        for (float[][] runs : lengths) {
            double weight = (1 - TOKEN_PRIOR) / lengths.size() * allExcess / (sum(runs) - independent);
            addProducts(runs, weight);
            double[] variance = variances(runs);
            Arrays.setAll(excess, expert -> excess[expert] + weight * variance[expert]);
            ofTokens -= weight;
        }
        if (allExcess > 0) {
            burstiness =
                    Math.max(1, sum(runs(picked, routing, Math.max(1, longest / senders.ranks.length))) / independent);
        }
        // Steps that mix requests hide how they differ. Steps that do not have shown much of it as excess.
        double drift = batch * DRIFT / (allExcess > 0 ? 8 : 1);
        boolean bySender = !senders.takeTurns() || senders.dispatch == Dispatch.TABLE;
        double ofSenders = bySender && allExcess > 0 ? Math.min(1, (burstiness - 1) * independent / allExcess) : 0;
        for (int expert = 0; expert < experts; expert++) {
            double own = Math.max(0, excess[expert] + ofTokens * alone[expert]);
            local[expert] = mean[expert] * Math.max(0, 1 - mean[expert] / batch) + ofSenders * own;
            common[expert] = (1 - ofSenders) * own + drift * alone[expert];
        }
        for (int expert = 0; together != null && expert < experts; expert++) {
            float[] row = covariance()[expert];
            for (int other = 0; other < experts; other++) {
                row[other] += (float)
                        ((1 + ofTokens + drift) * (together[expert][other] - sampled[expert] * sampled[other] / batch));
            }
        }
    }

    /** Adds what is not known of the next window's mean. */
    private void add(Outlook outlook) {
        double perRank = total / senders.ranks.length;
        double scale = 2 / outlook.sharpness * perRank * perRank;

        float[][] factors = new float[outlook.factors][experts];
        for (int expert = 0; expert < experts; expert++) {
            common[expert] += scale * outlook.variance[expert];
            for (int factor = 0; factor < factors.length; factor++) {
                double loading = outlook.loading[expert * factors.length + factor];
                factors[factor][expert] = (float) loading;
                common[expert] += scale * loading * loading;
            }
        }
        addProducts(factors, scale);
    }

    private float[][] pickedTogether(short[] picked, Routing routing) {
        int picks = routing.picks();
        // The first row and column take the picks that go nowhere.
        int[][] counts = new int[experts + 1][experts + 1];
        for (int first = 0; first < picked.length; first += picks) {
            for (int pick = first; pick < first + picks; pick++) {
                int[] row = counts[picked[pick] + 1];
                for (int other = first; other < pick; other++) {
                    row[picked[other] + 1]++;
                }
            }
        }
        float each = (float) routing.batch() / routing.tokens();
        float[][] both = new float[experts][experts];
        for (int expert = 0; expert < experts; expert++) {
            for (int other = 0; other < experts; other++) {
                both[expert][other] = each * (counts[expert + 1][other + 1] + counts[other + 1][expert + 1]);
            }
        }
        return both;
    }

    /** Of overlapping runs of consecutive tokens, scaled so that independent tokens would vary as their step does. */
    private float[][] runs(short[] picked, Routing routing, int length) {
        int count = Math.min(mostRuns, 2 * routing.tokens() / length);
        double each = Math.sqrt((double) routing.batch() / length);
        List<double[]> runs = new ArrayList<>();
        for (int run = 0; run < count; run++) {
            int first = (int) ((long) run * (routing.tokens() - length) / (count - 1));
            long[] counts = counts(picked, first * routing.picks(), (first + length) * routing.picks());
            runs.add(Arrays.stream(counts)
                    .mapToDouble(picks -> (double) picks * each)
                    .toArray());
        }
        return deviations(runs, runs.stream().mapToDouble(run -> 1).toArray());
    }

    private long[] counts(short[] picked, int first, int end) {
        long[] counts = new long[experts];
        for (int pick = first; pick < end; pick++) {
            if (picked[pick] != Routing.NOWHERE) {
                counts[picked[pick]]++;
            }
        }
        return counts;
    }

    /** From their weighted mean, scaled so that the sums of their products are covariances. */
    private float[][] deviations(List<double[]> runs, double[] sizes) {
        double all = Arrays.stream(sizes).sum();
        double squares =
                Arrays.stream(sizes).map(size -> size * size / all / all).sum();
        double[] average = new double[experts];
        for (int run = 0; run < sizes.length; run++) {
            Forecast.addTo(average, sizes[run] / all, runs.get(run));
        }
        float[][] deviations = new float[sizes.length][experts];
        for (int run = 0; run < sizes.length; run++) {
            double scale = Math.sqrt(sizes[run] / all / Math.max(1e-9, 1 - squares));
            double[] counts = runs.get(run);
            for (int expert = 0; expert < experts; expert++) {
                deviations[run][expert] = (float) (scale * (counts[expert] - average[expert]));
            }
        }
        return deviations;
    }

    private double[] variances(float[][] deviations) {
        double[] variance = new double[experts];
        for (float[] run : deviations) {
            for (int expert = 0; expert < experts; expert++) {
                variance[expert] += run[expert] * run[expert];
            }
        }
        return variance;
    }

    private double sum(float[][] deviations) {
        return Arrays.stream(variances(deviations)).sum();
    }

    private void addProducts(float[][] deviations, double weight) {
        for (int expert = 0; expert < experts && experts <= MOST_PAIRED_EXPERTS && deviations.length > 0; expert++) {
            float[] row = covariance()[expert];
            for (float[] run : deviations) {
                float own = (float) weight * run[expert];
                for (int other = 0; other < row.length; other++) {
                    row[other] += own * run[other];
                }
            }
        }
    }

    private float[][] covariance() {
        if (covariance == null) {
            covariance = new float[experts][experts];
        }
        return covariance;
    }

    private static double dot(float[] left, float[] right) {
        double sum = 0;
        for (int index = 0; index < left.length; index++) {
            sum += left[index] * right[index];
        }
        return sum;
    }
}

package dev.ballast.experts.planner;

import dev.ballast.experts.planner.bound.TimeBound;
import dev.ballast.experts.planner.cost.CountedSteps;
import dev.ballast.experts.planner.cost.RoutedSteps;
import dev.ballast.experts.planner.cost.RoutedSteps.Mean;
import dev.ballast.experts.planner.dispatch.Destinations;
import java.util.Arrays;
import java.util.List;
import java.util.OptionalDouble;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Judges any placement and table on a request's loads, under its dispatch and costs. Every figure of a plan comes from
 * here, and none from the search.
 *
 * <p>A placement may have any number of ranks of the shape's size, and a rank whose slots are all empty is dead. A
 * table counts only under {@link Dispatch#TABLE}. Where it no longer fits the placement, that expert's copies share
 * evenly.
 */
public final class Scorer {
    /** Under these, compute is the busiest rank's picks. */
    private static final Costs COUNTING = new Costs(Exchange.NODE, 0, 1, 0, 0, 0, 0, null, null);

    private final PlanRequest request;
    private final Destinations[] layers;
    private List<Mean> routed = List.of();

    private Scorer(PlanRequest request, int[][] placement, @Nullable DispatchTable table) {
        this.request = request;
        Placements.requireWholeRanks(request.shape(), placement);
        if (table != null) {
            table.requireFits(request.shape());
        }
        layers = Destinations.of(request.shape(), request.dispatch(), request.batch(), placement, table);
    }

    public static Scorer of(PlanRequest request, int[][] placement, @Nullable DispatchTable table) {
        return new Scorer(request, placement, table);
    }

    /** Each rank's load as {@code [layer][rank]}, when every rank sends the same mix of tokens. */
    public double[][] rankLoads() {
        double[][] loads = new double[layers.length][];
        Arrays.setAll(loads, layer -> layers[layer].rankLoads(request.loads()[layer]));
        return loads;
    }

    /** The sum over layers of the mean rank load, over the sum of the largest. It is 1 without load. */
    public double balance() {
        return Destinations.balance(layers, List.<long[][]>of(request.loads()));
    }

    /**
     * The balance with the sums taken over single steps too.
     *
     * @return null if the request has neither steps nor routing, or if it has routing and the placement lacks an expert
     */
    public @Nullable Double stepBalance() {
        if (request.routing() == null) {
            return request.steps().isEmpty() ? null : Destinations.balance(layers, request.steps());
        }
        List<Mean> means = routed();
        return means.isEmpty()
                ? null
                : Placements.ratio(
                        means.stream().mapToDouble(Mean::picks).sum(),
                        means.stream()
                                .mapToDouble(mean -> mean.time().compute())
                                .sum());
    }

    /** How many other nodes a token reaches in a layer. It is null without routing, or if an expert has no copy. */
    public @Nullable Double hops() {
        List<Mean> means = routed();
        return means.isEmpty()
                ? null
                : means.stream().mapToDouble(Mean::crossings).sum() / means.size();
    }

    /**
     * The time of a step. It sends the request's routing token by token, if that fills a step. Otherwise it takes picks
     * to be drawn one by one from the single steps' counts, or else from the loads, which takes a few milliseconds.
     *
     * @return null without costs, without any load, or if the placement lacks an expert
     */
    public @Nullable StepTime time() {
        Costs costs = request.costs();
        int[] loaded = request.loadedLayers();
        if (costs == null
                || loaded.length == 0
                || !IntStream.of(loaded).allMatch(layer -> layers[layer].holdsEveryExpert())) {
            return null;
        }
        request.requireBatch();
        double compute = 0;
        double exchange = 0;
        for (int layer : loaded) {
            StepTime time = time(layer, costs);
            compute += time.compute();
            exchange += time.exchange();
        }
        return StepTime.of(compute / loaded.length, exchange / loaded.length);
    }

    /** A total that no fixed placement on these ranks can get below, or null without costs or load. */
    public @Nullable Double timeBound() {
        Costs costs = request.costs();
        request.requireBatch();
        OptionalDouble least = TimeBound.of(request, layers[0].senders);
        return costs == null || least.isEmpty()
                ? null
                : costs.computeFixed() + costs.exchangeFixed() + least.getAsDouble();
    }

    private List<Mean> routed() {
        Routing routing = request.routing();
        if (routing == null || !Arrays.stream(layers).allMatch(Destinations::holdsEveryExpert)) {
            return List.of();
        }
        if (routed.isEmpty()) {
            routed = IntStream.range(0, layers.length)
                    .mapToObj(layer -> RoutedSteps.of(layers[layer], COUNTING, routing, layer))
                    .toList();
        }
        return routed;
    }

    private StepTime time(int layer, Costs costs) {
        Routing routing = request.routing();
        return routing != null && routing.tokens() >= routing.batch()
                ? RoutedSteps.of(layers[layer], costs, routing, layer).time()
                : CountedSteps.time(layers[layer], costs, request, layer);
    }
}

package dev.ballast.experts.rules;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.ballast.experts.catalogue.Catalogue;
import dev.ballast.experts.catalogue.CostEstimate;
import dev.ballast.experts.catalogue.ExpertSize;
import dev.ballast.experts.planner.Costs;
import dev.ballast.experts.planner.Dispatch;
import dev.ballast.experts.planner.DispatchTable;
import dev.ballast.experts.planner.Exchange;
import dev.ballast.experts.planner.PlanRequest;
import dev.ballast.experts.planner.Routes;
import dev.ballast.experts.planner.Routing;
import dev.ballast.experts.planner.Scorer;
import dev.ballast.experts.planner.Shape;
import dev.ballast.experts.planner.StepTime;
import dev.ballast.platform.Refusal;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** How a placement is served: its dispatch and its costs. Plans for it are made and scored under these. */
public final class Serving {
    /** Stands in for a batch that is not known yet, where only the kind of exchange matters. */
    private static final int LARGE_BATCH = 1 << 16;

    private final ExpertSettings settings;
    private final Deployment deployment;
    private final @Nullable Integer batch;
    private final @Nullable Integer picks;
    private final @Nullable Integer routerGroups;
    private final @Nullable Integer routerGroupPicks;

    /** Costs, the domains of fast links that they take as nodes, and why there are none. */
    private record Estimate(@Nullable Costs costs, int nodes, List<String> notes) {}

    /** How well a placement does on some loads. */
    public record Score(double balance, @Nullable StepTime time) {}

    public Serving(ExpertSettings settings, Deployment deployment) {
        this.settings = settings;
        this.deployment = deployment;
        this.batch = either(deployment.batch(), settings.batch());
        this.picks = either(deployment.picks(), settings.picks());
        this.routerGroups = either(deployment.routerGroups(), settings.routerGroups());
        this.routerGroupPicks = either(deployment.routerGroupPicks(), settings.routerGroupPicks());
    }

    /** Refuses a number of picks or of groups that the model cannot have. */
    public void check() {
        withCosts(
                PlanRequest.of(
                        plannerShape(settings.shape()), new long[settings.moeLayers().length][settings.experts()]),
                settings.shape());
        if (picks != null && picks > settings.experts()) {
            throw Refusal.invalid("picks is %d, but a layer has %d experts", picks, settings.experts());
        }
    }

    public ExpertSettings settings() {
        return settings;
    }

    /** Null while the costs or the size of a step are not known. */
    public @Nullable Costs costs(Shape shape) {
        return estimate(shape).costs();
    }

    /** Why plans are for balance, if something was said of the costs. */
    public List<String> notes(Shape shape) {
        return estimate(shape).notes();
    }

    /** The kind of table that plans come with, or null where the engine's own rule serves better or alone. */
    public Deployment.@Nullable Tables tables(Shape shape) {
        Deployment.Tables possible = deployment.tables();
        if (settings.dispatch() == Dispatch.TABLE) {
            // An engine that names its rule would have named its tables too.
            return possible == null && deployment.dispatch() == null ? Deployment.Tables.PER_RANK : possible;
        }
        Costs costs = costs(shape);
        if (costs == null || possible != Deployment.Tables.EQUAL) {
            return costs == null ? null : possible;
        }
        // Equal tables use one copy of each expert, which saves reads but shares no arithmetic.
        double picksOfSlot = (double) requireNonNull(batch) * requireNonNull(picks) / shape.slots();
        return picksOfSlot * costs.expertPick() < costs.expertRead() ? possible : null;
    }

    /** The placement, without its table if the engine is not to install that. */
    public Placement fitting(Placement placement) {
        DispatchTable table = placement.table();
        Deployment.Tables tables = table == null ? null : tables(placement.shape());
        boolean fits = tables == Deployment.Tables.PER_RANK
                || (table != null
                        && tables == Deployment.Tables.EQUAL
                        && Stream.of(table.slots()).flatMap(Stream::of).allMatch(slots -> slots.length == 1));
        return fits ? placement : new Placement(placement.rankSet(), placement.experts());
    }

    /** Whether the backend sends a token once to experts that lie together, which counts alone do not show. */
    public boolean gainsFromRouting(Shape shape) {
        Costs costs = estimate(shape, requireNonNullElse(batch, LARGE_BATCH)).costs();
        return costs != null && (costs.exchange() == Exchange.RANK || costs.exchange() == Exchange.NODE);
    }

    /** The steps that these loads came from, or 0 if the size of a step is neither {@code told} nor known. */
    public double stepsIn(long[][] loads, @Nullable Integer told) {
        double total =
                Stream.of(loads).flatMapToLong(LongStream::of).asDoubleStream().sum();
        Integer tokens = either(told, batch);
        return tokens == null || picks == null ? 0 : total / settings.moeLayers().length / tokens / picks;
    }

    /** The shape as the planner sees it: without dense layers, and with a domain of fast links as a node. */
    public Shape plannerShape(Shape all) {
        int nodes = estimate(all).nodes();
        return new Shape(settings.moeLayers().length, all.experts(), all.ranks(), all.slots(), nodes, all.groups());
    }

    /** The request, which is in the planner's shape, with the dispatch and the costs. */
    public PlanRequest applyTo(PlanRequest plain, Shape shape) {
        Deployment.Tables tables = tables(shape);
        return withCosts(plain, shape)
                .withDispatch(tables == null ? ownRule() : Dispatch.TABLE)
                .withSharedTable(tables == Deployment.Tables.EQUAL);
    }

    /** The sample, in steps of the size that is served. */
    public Routing inSteps(Routing sample) {
        return batch == null ? sample : new Routing(sample.layers(), sample.picks(), sample.experts(), batch);
    }

    public double balance(Placement placement, long[][] loads) {
        return scorer(placement, loads, null).balance();
    }

    public Score score(Placement placement, long[][] loads, @Nullable Routing sample) {
        Scorer scorer = scorer(placement, loads, sample);
        return new Score(scorer.balance(), scorer.time());
    }

    /** By layer and rank. */
    public double[][] rankLoads(Placement placement, long[][] loads) {
        double[][] all = new double[settings.layers()][placement.shape().ranks()];
        return settings.withMoeRows(all, scorer(placement, loads, null).rankLoads());
    }

    /** For an engine that needs its own rule spelt out: one layer's slots, as {@code [expert][sender]}. */
    public int[][] routesByOwnRule(Shape shape, int[] row, long[] loads) {
        return Routes.table(shape, ownRule(), row, loads);
    }

    /** The seconds that serving is predicted to wait for a change, or null if that is not known. */
    public @Nullable Double stallSeconds(Placement from, Placement to) {
        Costs costs = costs(to.shape());
        Double micros = costs == null
                ? null
                : costs.price(
                        settings.moeRows(from.experts()),
                        settings.moeRows(to.experts()),
                        to.shape().slotsPerRank());
        return micros == null ? null : micros / 1e6;
    }

    /** All that a plan on this shape depends on, besides its loads and the placement that it starts from. */
    public String describe(Shape shape) {
        return Arrays.asList(
                        settings,
                        estimate(shape),
                        batch,
                        picks,
                        routerGroups,
                        routerGroupPicks,
                        ownRule(),
                        tables(shape))
                .toString();
    }

    public Scorer scorer(Placement placement, long[][] loads, @Nullable Routing sample) {
        Shape shape = placement.shape();
        PlanRequest request = withCosts(PlanRequest.of(plannerShape(shape), settings.moeRows(loads)), shape);
        return scorer(placement, sample == null ? request : request.withRouting(inSteps(sample)));
    }

    /** Of a placement under its own dispatch, on all that a request knows of the load. */
    public Scorer scorer(Placement placement, PlanRequest request) {
        DispatchTable table = placement.table();
        return Scorer.of(
                request.withDispatch(table == null ? ownRule() : Dispatch.TABLE),
                settings.moeRows(placement.living()),
                table == null ? null : new DispatchTable(settings.moeRows(table.slots())));
    }

    private PlanRequest withCosts(PlanRequest plain, Shape shape) {
        PlanRequest request = plain.withCosts(costs(shape));
        if (routerGroups != null && routerGroupPicks != null) {
            request = request.withRouterGroups(routerGroups, routerGroupPicks);
        }
        return batch == null || picks == null ? request : request.withBatch(batch, picks);
    }

    private Dispatch ownRule() {
        Dispatch rule = requireNonNullElse(deployment.dispatch(), settings.dispatch());
        return rule == Dispatch.TABLE ? Dispatch.EVEN : rule;
    }

    private Estimate estimate(Shape shape) {
        Estimate estimate = estimate(shape, requireNonNullElse(batch, LARGE_BATCH));
        return estimate.costs() != null && (batch == null || picks == null)
                ? unknown(shape, (batch == null ? "batch" : "picks") + " is not known")
                : estimate;
    }

    /** What was measured outranks what names give. */
    private Estimate estimate(Shape shape, int tokens) {
        Costs measured = either(deployment.costs(), settings.costs());
        String hardware = either(deployment.hardware(), settings.hardware());
        String backend = either(deployment.backend(), settings.backend());
        if (measured != null || (hardware == null && backend == null)) {
            return new Estimate(measured, shape.nodes(), List.of());
        }
        if (hardware == null || backend == null) {
            return unknown(shape, "the " + (hardware == null ? "hardware" : "backend") + " is not known");
        }
        Integer hidden = either(deployment.hidden(), settings.hidden());
        Integer width = either(deployment.expertWidth(), settings.expertWidth());
        Long bytes = either(deployment.expertBytes(), settings.expertBytes());
        if (hidden == null || width == null || bytes == null) {
            return unknown(shape, "hidden, expertWidth and expertBytes are not all known");
        }
        try {
            // One node is also what a declaration says when it says nothing, and the hardware then knows better.
            Integer hosts = shape.nodes() == 1 ? null : Integer.valueOf(shape.nodes());
            CostEstimate found = Catalogue.estimate(
                    ExpertSize.gated(hidden, width, bytes), hardware, backend, shape.ranks(), hosts, tokens);
            return new Estimate(
                    found.costs(), shape.ranks() % found.nodes() == 0 ? found.nodes() : shape.nodes(), List.of());
        } catch (Refusal unknownName) {
            return unknown(shape, unknownName.getMessage());
        }
    }

    private static Estimate unknown(Shape shape, String why) {
        return new Estimate(null, shape.nodes(), List.of("plans are for balance and claim no time, as " + why));
    }

    private static <T> @Nullable T either(@Nullable T own, @Nullable T otherwise) {
        return own == null ? otherwise : own;
    }
}

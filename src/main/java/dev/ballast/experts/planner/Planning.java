package dev.ballast.experts.planner;

import dev.ballast.experts.planner.bound.Bounds;
import dev.ballast.experts.planner.bound.Floor;
import dev.ballast.experts.planner.bound.TimeBound;
import dev.ballast.experts.planner.budget.BudgetAllocation;
import dev.ballast.experts.planner.budget.Frontier;
import dev.ballast.experts.planner.budget.Refinement;
import dev.ballast.experts.planner.budget.SearchDepth;
import dev.ballast.experts.planner.budget.Workers;
import dev.ballast.experts.planner.layer.Layer;
import dev.ballast.experts.planner.layer.RankDomains;
import dev.ballast.experts.planner.search.LayerSearch;
import dev.ballast.experts.planner.search.LayerSearch.Layout;
import dev.ballast.experts.planner.start.Quotas;
import dev.ballast.experts.planner.start.Relabelling;
import dev.ballast.experts.planner.workload.Forecast;
import dev.ballast.experts.planner.workload.Outlook;
import dev.ballast.platform.Words;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The making of one plan. */
final class Planning {
    /** Prices are as in {@link PlanRequest#withMovePrice}. Even an unlimited budget does not buy the last few digits. */
    private static final double LEAST_PRICE = 0.001;

    private static final double FRESH_PRICE = 0.02;

    /** A move changes a step's time less than its balance, since reads and most traffic stay. */
    private static final double PRICE_IN_TIME = 0.5;

    private final PlanRequest request;
    private final Shape shape;
    private final Workers workers;
    private final RankDomains untied;
    private final RankDomains domains;
    private final double[] totals;
    private final Floor[] floors;
    private final int[][] placement;
    private final int[][][] table;
    /** The score of a layer at its best: the mean rank load, or with costs the least time beside the fixed ones. */
    private final double unit;

    private final List<String> notes = new ArrayList<>();

    Planning(PlanRequest request, int threads) {
        request.requireBatch();
        this.request = request;
        shape = request.shape();
        workers = new Workers(threads, shape.layers(), request.progress());
        untied = RankDomains.of(shape, request.deadRanks(), request.dispatch(), request.batch());
        domains = shape.tied() ? tiedIfPossible() : untied;
        if (shape.groups() > 0 && shape.nodes() > 1 && !shape.tied()) {
            notes.add("This plan lets groups span nodes, because " + shape.obstacleToTies() + ".");
        }
        totals = new double[shape.layers()];
        Arrays.setAll(totals, layer -> Layer.total(request.loads()[layer]));
        floors = new Floor[shape.layers()];
        placement = new int[shape.layers()][];
        table = new int[shape.layers()][][];
        unit = TimeBound.of(request, domains.senders).orElse(1);
    }

    Plan plan() {
        int[][] live = request.live();
        List<CurvePoint> curve = List.of();
        if (live == null || request.mode() == Mode.FRESH) {
            workers.forEachLayerWithProgress(this::planAfresh);
        } else {
            curve = replan(live);
        }
        Plan plan = assess(curve);
        Timing timing = plan.timing();
        if (live == null || timing == null || timing.before() == null || timing.saving() > 0) {
            return plan;
        }
        // The search follows an estimate, and the scorer has the last word on whether to change anything.
        workers.forEachLayer(index -> keep(index, domains.narrow(live[index])));
        Plan kept = assess(List.of());
        return kept.moves() == 0 ? kept : plan;
    }

    private void keep(int index, int[] live) {
        Layer layer = layer(index, totals[index] > 0 ? domains : untied);
        finish(index, new LayerSearch(request, index, layer, null, live, unit).asLive(layer.mended(live)), live);
    }

    private Plan assess(List<CurvePoint> curve) {
        Placements.validate(shape, placement);
        Bound bound = Bounds.of(request, floors, totals, domains);
        DispatchTable planned = request.dispatch() == Dispatch.TABLE ? new DispatchTable(table.clone()) : null;
        return new Assessment(request, placement.clone(), planned).toPlan(bound, curve, notes, unit);
    }

    private RankDomains tiedIfPossible() {
        RankDomains tied = untied.tied();
        if (Quotas.possible(tied, shape.groups(), shape.experts() / shape.groups())
                .canBeMet()) {
            return tied;
        }
        notes.add("The ranks left cannot hold each group on one node, so this plan lets groups span nodes.");
        return untied;
    }

    private void planAfresh(int index) {
        int[][] allLive = request.live();
        Layer newest = layer(index, allLive != null && totals[index] == 0 ? untied : domains);
        Outlook outlook = outlook(index, false);
        Layer target = newest.facing(outlook);
        int[] live = allLive == null ? null : domains.narrow(allLive[index]);
        LayerSearch search = new LayerSearch(request, index, target, outlook, live, unit);
        if (totals[index] > 0) {
            finish(
                    index,
                    request.isForBalance() ? new Layout(fresh(target, outlook, live), null) : search.fresh(),
                    live);
        } else if (live != null) {
            finish(index, search.asLive(target.mended(live)), live);
        } else {
            int[] row = target.isTied() ? target.freshRow() : Placements.initialRow(domains.slots, shape.experts());
            finish(index, search.asLive(row), null);
        }
    }

    /** With an outlook, the row for its mean is then hedged as if it were live and moves were cheap. */
    private int[] fresh(Layer target, @Nullable Outlook outlook, int @Nullable [] live) {
        int[] row = live == null ? target.freshRow() : target.freshRowNear(live);
        if (outlook == null) {
            int[] mended = live == null ? row : target.mended(live);
            return live != null && target.peakOf(row) < target.peakOf(mended) - 1e-9 ? row : mended;
        }
        Frontier frontier = new Frontier(target, outlook, row, 1, 1);
        frontier.exploreAt(FRESH_PRICE / domains.slots);
        return frontier.candidates.get(frontier.candidates.size() - 1).row();
    }

    private List<CurvePoint> replan(int[][] allLive) {
        int[][] live = new int[shape.layers()][];
        Arrays.setAll(live, index -> domains.narrow(allLive[index]));
        Frontier[] frontiers = new Frontier[shape.layers()];
        workers.forEachLayer(
                index -> frontiers[index] = frontier(index, live[index], totals[index] > 0 ? domains : untied));
        if (domains.domains() > 1 && SearchDepth.forcedMoves(frontiers) > request.maxMoves()) {
            postponeTies(frontiers, live);
        }
        int forced = SearchDepth.forcedMoves(frontiers);
        if (forced > request.maxMoves()) {
            notes.add("A valid placement needs " + Words.count(forced, "move") + ", more than the budget of "
                    + request.maxMoves() + ".");
        }
        LayerSearch[] searches = new LayerSearch[shape.layers()];
        Arrays.setAll(
                searches,
                index -> new LayerSearch(
                        request, index, frontiers[index].target, frontiers[index].outlook, live[index], unit));
        BudgetAllocation spent = request.isForBalance()
                ? SearchDepth.spend(frontiers, request.maxMoves(), price(), domains.slots, workers)
                : Refinement.spend(frontiers, searches, request.maxMoves(), price(), workers);
        BudgetAllocation kept = repays(spent, frontiers, live) ? spent : new BudgetAllocation(frontiers, 0, price());
        workers.forEachLayer(
                index -> finish(index, searches[index].finish(kept.offer(index).row()), live[index]));
        // Balance says little of what moves buy in time, or under a table that is made last.
        return request.costs() == null && request.dispatch() != Dispatch.TABLE ? kept.curve() : List.of();
    }

    /** What a move must gain in one layer's score. */
    private double price() {
        Costs costs = request.costs();
        double asked = request.mode() != Mode.PRICED ? 0 : request.movePrice() * (costs == null ? 1 : PRICE_IN_TIME);
        double price = Math.max(LEAST_PRICE, asked) * unit / domains.slots;
        if (!pricesInTime() || costs == null || costs.expertTransfer() == null) {
            return price;
        }
        // Ranks receive side by side, so a layer waits for about one move in every root of their number.
        return Math.max(price, costs.expertTransfer() / Math.sqrt(domains.ranks) / (double) request.horizon());
    }

    private boolean pricesInTime() {
        return request.mode() == Mode.PRICED && request.horizon() > 0;
    }

    /** Whether the moves beyond the forced ones save more time than serving waits for them, stall included. */
    private boolean repays(BudgetAllocation spent, Frontier[] frontiers, int[][] live) {
        Costs costs = request.costs();
        if (costs == null || !pricesInTime()) {
            return true;
        }
        int[][] bought = new int[live.length][];
        Arrays.setAll(bought, index -> spent.offer(index).row());
        Double price = costs.price(live, bought, domains.size);
        Double forced = costs.price(
                live, Arrays.stream(frontiers).map(each -> each.mended).toArray(int[][]::new), domains.size);
        return price == null || forced == null || spent.gain() * (double) request.horizon() > price - forced;
    }

    /** A row whose groups span nodes still works, so tying them waits for a plan whose budget allows it. */
    private void postponeTies(Frontier[] frontiers, int[][] live) {
        Frontier[] loose = new Frontier[frontiers.length];
        workers.forEachLayer(index -> loose[index] = frontier(index, live[index], untied));
        int spare = Math.max(0, request.maxMoves() - SearchDepth.forcedMoves(loose));
        int postponed = 0;
        int needed = 0;
        for (int index = 0; index < frontiers.length; index++) {
            int extra = frontiers[index].forcedMoves - loose[index].forcedMoves;
            if (extra <= spare) {
                spare -= extra;
            } else {
                frontiers[index] = loose[index];
                postponed++;
                needed += extra;
            }
        }
        if (postponed > 0) {
            notes.add("Groups span nodes in " + Words.count(postponed, "layer") + ": tying them takes about "
                    + Words.count(needed, "more move") + " than the budget allows.");
        }
        Arrays.setAll(floors, index -> frontiers[index].floor);
    }

    private Frontier frontier(int index, int[] live, RankDomains ranks) {
        Layer newest = layer(index, ranks);
        Outlook outlook = outlook(index, request.mode() == Mode.PRICED);
        double importance = totals[index] == 0 ? 0 : request.costs() == null ? totals[index] / meanTotal() : 1;
        double windows = outlook != null && request.mode() == Mode.PRICED ? outlook.lasting(ranks.size) : 1;
        return new Frontier(newest, outlook, live, importance, windows);
    }

    private double meanTotal() {
        double sum = 0;
        int loaded = 0;
        for (double total : totals) {
            sum += total;
            loaded += total > 0 ? 1 : 0;
        }
        return sum / loaded;
    }

    private Layer layer(int index, RankDomains ranks) {
        Layer layer = new Layer(ranks, Layer.weights(request.loads()[index], ranks.ranks), shape.groups());
        floors[index] = layer.floor;
        return layer;
    }

    /** Null where the plan is for the newest loads exactly. A plan for time always expects them to change a little. */
    private @Nullable Outlook outlook(int index, boolean priced) {
        if (totals[index] == 0
                || (!priced && request.costs() == null && request.earlier().isEmpty())) {
            return null;
        }
        List<long[]> newestFirst = new ArrayList<>();
        newestFirst.add(request.loads()[index]);
        for (int window = request.earlier().size() - 1; window >= 0 && newestFirst.size() < Policy.WINDOWS; window--) {
            newestFirst.add(request.earlier().get(window)[index]);
        }
        return Forecast.of(newestFirst, domains.ranks);
    }

    private void finish(int index, Layout layout, int @Nullable [] live) {
        int[] row = layout.row().clone();
        if (live != null) {
            Relabelling.keepSlots(row, live, domains.size);
        }
        placement[index] = domains.widen(row, shape.slots());
        if (layout.table() != null) {
            table[index] = layout.table().toSlots(placement[index]);
        }
    }
}

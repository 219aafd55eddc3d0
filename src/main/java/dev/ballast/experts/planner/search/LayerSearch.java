package dev.ballast.experts.planner.search;

import dev.ballast.experts.planner.Costs;
import dev.ballast.experts.planner.Dispatch;
import dev.ballast.experts.planner.DispatchTable;
import dev.ballast.experts.planner.Exchange;
import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.PlanRequest;
import dev.ballast.experts.planner.budget.Candidates;
import dev.ballast.experts.planner.cost.ExpectedTime;
import dev.ballast.experts.planner.layer.Layer;
import dev.ballast.experts.planner.layer.RankDomains;
import dev.ballast.experts.planner.layer.Row;
import dev.ballast.experts.planner.layer.Table;
import dev.ballast.experts.planner.start.Quotas;
import dev.ballast.experts.planner.start.Relabelling;
import dev.ballast.experts.planner.start.TimePacking;
import dev.ballast.experts.planner.workload.Demand;
import dev.ballast.experts.planner.workload.Outlook;
import dev.ballast.experts.planner.workload.RouterGroups;
import java.lang.ref.SoftReference;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The searches of one layer for a request with costs, a table, single steps or routing: where they start, and how long. */
public final class LayerSearch {
    /** A row, and its table if the dispatch has one. */
    @SuppressWarnings("ArrayRecordComponent") // It is never compared.
    public record Layout(int[] row, @Nullable Table table) {}

    /** The changes that are tried for each slot, from counts or steps, and from routing. */
    private static final long TRIES = 8;

    private static final long ROUTED_TRIES = 600;
    /** Small layers are the harder ones, so they get as many tries as a layer of this size. */
    private static final int LEAST_SLOTS = 256;
    /** From routing, larger models get fewer tries a slot, so that a plan takes about a second. */
    private static final long ROUTED_WORK = 180_000_000;
    /** The changes of the table that are tried for each spare slot. */
    private static final long REDIRECTS = 30;
    /** No move buys more than the first of these, and a fresh row is worth the second, for all slots of a layer. */
    private static final double HIGHEST_PRICE = 2;

    private static final double FRESH_PRICE = 0.004;
    /** The part of the slots that a fresh row typically moves. */
    private static final double FRESH_MOVES = 0.8;
    /** The temperature of a priced search beside its price. Much hotter, and it buys moves at random. */
    private static final double WARMTH = 0.5;

    private final PlanRequest request;
    private final int index;
    private final Layer target;
    private final RankDomains domains;
    private final @Nullable Outlook outlook;
    private final int @Nullable [] live;
    /** The objective's value for a step at its best, of which the prices above are parts. */
    private final double unit;

    private final int[] @Nullable [] liveEntries;
    private int[] @Nullable [] lastEntries;
    /** It can be large, and is made again if memory runs short between passes. */
    private SoftReference<Demand> demand = new SoftReference<>(null);

    public LayerSearch(
            PlanRequest request,
            int index,
            Layer target,
            @Nullable Outlook outlook,
            int @Nullable [] live,
            double unit) {
        this.request = request;
        this.index = index;
        this.target = target;
        this.outlook = outlook;
        this.live = live;
        this.unit = unit;
        domains = target.domains;
        DispatchTable table = request.liveTable();
        liveEntries = table == null || live == null
                ? new int[target.weight.length][]
                : Table.ofSlots(table.slots()[index], live, domains);
        lastEntries = liveEntries;
    }

    /** The best layout whatever it moves; or the live one, mended, if that is as good. */
    public Layout fresh() {
        Objective objective = objective();
        Annealing best = annealedAfresh(objective);
        if (live != null) {
            double gained = objective.value()
                    + FRESH_PRICE * unit * Placements.rowMoves(live, best.row.expertAt, domains.size) / live.length;
            Annealing kept = annealing(objective, target.mended(live), liveEntries, null);
            kept.redirect(redirects());
            best = objective.value() <= gained ? kept : best;
        }
        return new Layout(best.row.expertAt, best.table);
    }

    /** From the mended row: a new table first, and then ever cheaper moves, down to a price or up to so many. */
    public void survey(Candidates candidates, int[] mended, double leastPrice, int moves) {
        Annealing annealing = annealing(objective(), mended, liveEntries, candidates);
        annealing.redirect(redirects());
        double highest = Math.max(leastPrice, HIGHEST_PRICE * unit / domains.slots);
        annealing.discount(highest, leastPrice, annealing.row.moves() + moves, moves == 0 ? 0 : tries() / 2);
        remember(annealing);
    }

    /** Searches at one price, from the candidate that is best there, with a part of the tries. */
    public void deepen(Candidates candidates, double price, int parts) {
        Objective objective = objective();
        double best = candidates.get(candidates.bestAt(price)).value(price);
        if (price * domains.slots < FRESH_PRICE * unit) {
            Annealing fresh = annealedAfresh(objective);
            annealing(objective, fresh.row.expertAt, entries(fresh), candidates);
            lastEntries = candidates.get(candidates.bestAt(price)).value(price) < best ? entries(fresh) : lastEntries;
        } else if (FRESH_MOVES * price * domains.slots < best - unit) {
            annealing(objective, bestStart(objective), new int[target.weight.length][], candidates);
        }
        Annealing annealing =
                annealing(objective, candidates.get(candidates.bestAt(price)).row(), lastEntries, candidates);
        annealing.cool(Math.min(objective.barrier(), WARMTH * price), price, tries() / 2 / parts);
        remember(annealing);
    }

    /** A row with its table, which starts as the better of the live one and the last search's. */
    public Layout finish(int[] row, boolean loaded) {
        if (request.dispatch() != Dispatch.TABLE || !loaded) {
            return new Layout(row, table(new Row(domains, target.weight.length, row, null), liveEntries));
        }
        Objective objective = objective();
        annealing(objective, row, lastEntries, null);
        double searched = objective.value();
        Annealing annealing = annealing(objective, row, liveEntries, null);
        if (searched < objective.value() - domains.ranks * objective.typicalChange()) {
            annealing = annealing(objective, row, lastEntries, null);
            annealing.redirect(redirects());
        }
        return new Layout(row, annealing.table);
    }

    private Annealing annealedAfresh(Objective objective) {
        Row row = new Row(domains, target.weight.length, bestStart(objective), null);
        Annealing annealing = new Annealing(objective, row, table(row, new int[target.weight.length][]), null);
        annealing.cool(objective.barrier(), 0, tries());
        return annealing;
    }

    /** Of a row for balance, one for time, and one with the router's groups tied. Each keeps what it can of the live one. */
    private int[] bestStart(Objective objective) {
        List<int[]> starts = new ArrayList<>();
        starts.add(live == null ? target.freshRow() : target.freshRowNear(live));
        Costs costs = request.costs();
        RankDomains byNode = domains.tied();
        if (costs != null && !target.isTied()) {
            boolean sendsHome = request.dispatch() == Dispatch.NEAREST
                    || (request.dispatch() == Dispatch.TABLE && !request.sharedTable());
            starts.add(near(byNode, TimePacking.pack(domains, costs, demand().mean, sendsHome)));
            RouterGroups router = request.routerGroups();
            if (router != null
                    && Quotas.possible(byNode, router.groups(), target.weight.length / router.groups())
                            .canBeMet()) {
                starts.add(near(byNode, new Layer(byNode, target.weight, router.groups()).freshRow()));
            }
        }
        int[] best = starts.get(0);
        double lowest = Double.POSITIVE_INFINITY;
        for (int[] start : starts.size() > 1 ? starts : List.<int[]>of()) {
            annealing(objective, start, new int[target.weight.length][], null);
            if (objective.value() < lowest) {
                lowest = objective.value();
                best = start;
            }
        }
        return best;
    }

    private int[] near(RankDomains byNode, int[] row) {
        return live == null ? row : Relabelling.matchRanks(byNode, row, live, target.weight.length);
    }

    private Annealing annealing(
            Objective objective, int[] start, int[] @Nullable [] entries, @Nullable Candidates candidates) {
        Row row = new Row(domains, target.weight.length, start.clone(), candidates == null ? null : live);
        return new Annealing(objective, row, table(row, entries), candidates);
    }

    private @Nullable Table table(Row row, int[] @Nullable [] entries) {
        if (request.dispatch() != Dispatch.TABLE) {
            return null;
        }
        Costs costs = request.costs();
        Table.Style style = switch (costs == null ? Exchange.NONE : costs.exchange()) {
            case NONE -> Table.Style.ANYWHERE;
            case PICK, RANK -> Table.Style.LOCAL;
            case NODE -> Table.Style.LOCAL_BY_NODE;
        };
        return new Table(row, request.sharedTable() ? Table.Style.SHARED : style, entries);
    }

    private void remember(Annealing annealing) {
        lastEntries = entries(annealing);
    }

    private int[] @Nullable [] entries(Annealing annealing) {
        return annealing.table == null ? liveEntries : annealing.table.entries;
    }

    private Objective objective() {
        return new ExpectedTime(request, domains, demand());
    }

    private Demand demand() {
        Demand known = demand.get();
        if (known == null) {
            known = new Demand(request, index, target.weight, outlook, domains.senders);
            demand = new SoftReference<>(known);
        }
        return known;
    }

    private long redirects() {
        return Math.min(tries() / 4, REDIRECTS * (domains.slots - target.weight.length));
    }

    private long tries() {
        long slots = Math.max(domains.slots, Math.min(LEAST_SLOTS, 8 * domains.slots));
        long routed = request.routing() == null
                ? 0
                : Math.min(ROUTED_TRIES * slots, ROUTED_WORK / request.shape().layers() / (64 + target.weight.length));
        return domains.ranks == 1 ? 0 : Math.max(TRIES * slots, routed);
    }
}

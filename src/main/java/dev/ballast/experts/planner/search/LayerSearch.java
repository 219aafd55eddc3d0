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
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The searches of one layer for a request with costs, a table, single steps or routing: where they start, and how long. */
public final class LayerSearch {
    /** A row, and its table if the dispatch has one. */
    @SuppressWarnings("ArrayRecordComponent") // It is never compared.
    public record Layout(int[] row, @Nullable Table table) {}

    /** The first is more than any move buys, and the second is what a fresh row must buy, for all slots of a layer. */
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
    /** Where the searches so far have ended, the last first. */
    private final Deque<Layout> ends = new ArrayDeque<>();
    /** It can be large, and is made again if memory runs short between passes. */
    private @Nullable SoftReference<Objective> objective;

    private long tries;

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
    }

    /** The best layout whatever it moves; or the live one, mended, if that is as good. */
    public Layout fresh() {
        Annealing fresh = afresh();
        if (live == null) {
            return end(fresh);
        }
        int moves = Placements.rowMoves(live, fresh.row.expertAt, domains.size);
        Annealing kept = from(asLive(target.mended(live)), null);
        kept.redirect(tries / 8);
        return end(kept.value() <= fresh.value() + FRESH_PRICE * unit * moves / live.length ? kept : fresh);
    }

    /** From the mended row: a new table first, and then ever cheaper moves, down to a price or up to so many. */
    public void survey(Candidates candidates, int[] mended, double leastPrice, int moves) {
        Layout kept = asLive(mended);
        // One redirect at a time is too slow to take many unused copies into use, as when the batch grows.
        Layout dealt = withTable(mended, null);
        double ofDealt = kept.table() == null
                ? Double.POSITIVE_INFINITY
                : from(dealt, null).value();
        Annealing annealing = from(kept, candidates);
        double before = annealing.value();
        if (ofDealt < before) {
            annealing = from(dealt, candidates);
        }
        annealing.redirect(moves == 0 ? tries : tries / 5);
        // A new table is nearly free, but not worth sending for a gain that is only noise.
        ends.push(annealing.value() < before - FRESH_PRICE / 4 * unit ? end(annealing) : kept);
        if (moves > 0 || annealing.row.moves() > 0) {
            double highest = Math.max(leastPrice, HIGHEST_PRICE * unit / domains.slots);
            annealing.discount(highest, leastPrice, annealing.row.moves() + moves, 2 * tries / 5);
            ends.addLast(end(annealing));
        }
    }

    /** Searches at one price, from the candidate that is best there, with a part of the tries. */
    public void deepen(Candidates candidates, double price, int parts) {
        double best = candidates.get(candidates.bestAt(price)).value(price);
        if (price * domains.slots < FRESH_PRICE * unit) {
            ends.addLast(end(from(end(afresh()), candidates)));
        } else if (FRESH_MOVES * price * domains.slots < best - unit) {
            ends.addLast(end(from(bestStart(), candidates)));
        }
        Annealing annealing =
                from(layoutOf(candidates.get(candidates.bestAt(price)).row()), candidates);
        annealing.cool(Math.min(objective().barrier(), WARMTH * price), price, 2 * tries / 5 / parts);
        ends.addLast(end(annealing));
    }

    /** A candidate's row with its table. Candidates keep no tables, so one that no search ended on is fitted here. */
    public Layout finish(int[] row) {
        Layout layout = layoutOf(row);
        if (layout.table() == null || ends.isEmpty() || ends.stream().anyMatch(end -> Arrays.equals(end.row(), row))) {
            return layout;
        }
        Annealing annealing = from(layout, null);
        annealing.redirect(tries / 8);
        return end(annealing);
    }

    /** A row with the live table, as far as that fits it. */
    public Layout asLive(int[] row) {
        DispatchTable table = request.liveTable();
        return withTable(row, table == null || live == null ? null : new Table(table.slots()[index], live, domains));
    }

    private Layout layoutOf(int[] row) {
        return ends.stream()
                .filter(end -> Arrays.equals(end.row(), row))
                .findFirst()
                .orElseGet(() -> ends.isEmpty()
                        ? asLive(row)
                        : withTable(row, ends.getLast().table()));
    }

    private Annealing afresh() {
        Annealing annealing = from(bestStart(), null);
        annealing.cool(objective().barrier(), 0, tries);
        return annealing;
    }

    /** Of a row for balance, those for time, and one with the router's groups tied. Each keeps what it can of the live one. */
    private Layout bestStart() {
        Layout balanced = withTable(live == null ? target.freshRow() : target.freshRowNear(live), null);
        Costs costs = request.costs();
        if (costs == null || target.isTied()) {
            return balanced;
        }
        List<Layout> starts = new ArrayList<>(List.of(balanced));
        TimePacking packing = new TimePacking(request, costs, target);
        packing.sizesToUse().forEach(size -> starts.add(using(size, nearLive(packing.pack(size)))));
        RankDomains byNode = domains.tied();
        RouterGroups router = request.routerGroups();
        if (router != null
                && Quotas.possible(byNode, router.groups(), target.weight.length / router.groups())
                        .canBeMet()) {
            starts.add(withTable(nearLive(new Layer(byNode, target.weight, router.groups()).freshRow()), null));
        }
        Layout best = balanced;
        double lowest = Double.POSITIVE_INFINITY;
        for (Layout start : starts) {
            double value = from(start, null).value();
            best = value < lowest ? start : best;
            lowest = Math.min(lowest, value);
        }
        return best;
    }

    private int[] nearLive(int[] row) {
        return live == null ? row : Relabelling.matchRanks(domains.tied(), row, live, target.weight.length);
    }

    /** It counts moves only if it has candidates to add to. */
    private Annealing from(Layout start, @Nullable Candidates candidates) {
        Row row = new Row(domains, target.weight.length, start.row().clone(), candidates == null ? null : live);
        return new Annealing(
                objective(), row, start.table() == null ? null : start.table().copy(), candidates);
    }

    private static Layout end(Annealing annealing) {
        return new Layout(annealing.row.expertAt.clone(), annealing.table == null ? null : annealing.table.copy());
    }

    private Layout withTable(int[] row, @Nullable Table given) {
        return new Layout(row, request.dispatch() == Dispatch.TABLE ? new Table(placed(row), style(), given) : null);
    }

    private Layout using(int size, int[] row) {
        return new Layout(row, request.dispatch() == Dispatch.TABLE ? Table.using(size, placed(row), style()) : null);
    }

    private Row placed(int[] row) {
        return new Row(domains, target.weight.length, row, null);
    }

    private Table.Style style() {
        Costs costs = request.costs();
        if (request.sharedTable()) {
            return Table.Style.SHARED;
        }
        return switch (costs == null ? Exchange.NONE : costs.exchange()) {
            case NONE -> Table.Style.ANYWHERE;
            case PICK, RANK -> Table.Style.LOCAL;
            case NODE -> Table.Style.LOCAL_BY_NODE;
        };
    }

    private Objective objective() {
        Objective known = objective == null ? null : objective.get();
        if (known == null) {
            Demand demand = new Demand(request, index, target.weight, outlook, domains.senders);
            known = new ExpectedTime(request, domains, demand);
            objective = new SoftReference<>(known);
            tries = Effort.tries(request, domains, demand);
        }
        return known;
    }
}

package dev.ballast.experts.planner.start;

import dev.ballast.experts.planner.Costs;
import dev.ballast.experts.planner.Dispatch;
import dev.ballast.experts.planner.Exchange;
import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.PlanRequest;
import dev.ballast.experts.planner.cost.FastMath;
import dev.ballast.experts.planner.layer.Layer;
import dev.ballast.experts.planner.layer.MinHeap;
import dev.ballast.experts.planner.layer.RankDomains;
import dev.ballast.experts.planner.layer.Row;
import java.util.Arrays;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;

/**
 * A greedy start for time. Each spare slot goes to the expert whose next copy saves most traffic and adds least work. That
 * copies hot experts to every node where senders can stay at home. Where reads dominate, spares are wasted on cold experts,
 * unless a table can leave them unused. Those go to hot experts, so that a larger batch finds them ready.
 */
public final class TimePacking {
    private final Layer layer;
    private final RankDomains domains;
    private final Costs costs;
    private final Dispatch dispatch;
    private final boolean shared;
    private final double[] picks;
    /** How many nodes, or ranks if there is one node, a copy can be at home on. It is 1 if home does not matter. */
    private final int homes;
    /** What a pick takes that leaves home. */
    private final double away;

    /** The layer's groups must not be tied. */
    public TimePacking(PlanRequest request, Costs costs, Layer layer) {
        this.layer = layer;
        this.costs = costs;
        domains = layer.domains;
        dispatch = request.dispatch();
        shared = request.sharedTable();
        double perRank = (double) request.batch() * request.picks() / domains.ranks;
        picks = Arrays.stream(layer.weight).map(weight -> weight * perRank).toArray();
        int nodes = domains.firstSlots(true).length - 1;
        boolean sendsHome = dispatch == Dispatch.NEAREST || (dispatch == Dispatch.TABLE && !shared);
        homes = !sendsHome ? 1 : nodes > 1 ? nodes : domains.ranks;
        away = costs.exchange() == Exchange.NONE ? 0 : nodes > 1 ? costs.networkToken() : costs.linkToken();
    }

    /** How many of a rank's slots might best be used. The busiest rank decides, so it is the same number on all. */
    public IntStream sizesToUse() {
        if (dispatch != Dispatch.TABLE) {
            return IntStream.of(domains.size);
        }
        int paying = IntStream.of(replicated(single(), shared ? 0 : domains.slots, 0, true))
                .sum();
        return IntStream.of(paying / domains.ranks, (paying + domains.ranks - 1) / domains.ranks)
                .filter(size -> size * domains.ranks >= picks.length)
                .distinct();
    }

    /** A row in which so many first slots of each rank hold every expert, and are level without the others. */
    public int[] pack(int used) {
        int[] copies = replicated(single(), used * domains.ranks, Double.MAX_VALUE, true);
        PartialRow partial = new PartialRow();
        double[] time = times(copies);
        int[] order = Packing.heaviestFirst(time);
        for (int expert : order) {
            if (copies[expert] > 1) {
                partial.spread(expert, copies[expert], time[expert], used);
            }
        }
        partial.fill(IntStream.of(order).filter(expert -> copies[expert] == 1).toArray(), time, used);
        if (used < domains.size) {
            int[] all = replicated(copies.clone(), domains.slots, Double.MAX_VALUE, false);
            double[] later = times(all);
            for (int expert : order) {
                if (all[expert] > copies[expert]) {
                    partial.spread(expert, all[expert] - copies[expert], later[expert], domains.size);
                }
            }
        }
        return layer.mended(partial.row);
    }

    private int[] single() {
        int[] copies = new int[picks.length];
        Arrays.fill(copies, 1);
        return copies;
    }

    /** Adds copies until they fill so many slots, or the next is too dear. A copy that is not used adds no work. */
    private int[] replicated(int[] copies, int slots, double tooDear, boolean used) {
        IntToDoubleFunction cost = expert -> copies[expert] == domains.ranks
                ? Double.MAX_VALUE
                : (used ? workOfCopy(expert, copies[expert]) : 0) - gainOfCopy(expert, copies[expert]);
        MinHeap cheapest = new MinHeap(picks.length);
        for (int expert = 0; expert < picks.length; expert++) {
            cheapest.add(expert, cost.applyAsDouble(expert));
        }
        for (int left = slots - IntStream.of(copies).sum();
                left > 0 && cost.applyAsDouble(cheapest.top()) < tooDear;
                left--) {
            int expert = cheapest.top();
            copies[expert]++;
            cheapest.rekeyTop(cost.applyAsDouble(expert));
        }
        return copies;
    }

    private double workOfCopy(int expert, int count) {
        return (count + 1) * work(picks[expert] / (count + 1)) - count * work(picks[expert] / count);
    }

    private double gainOfCopy(int expert, int count) {
        double saved = count < homes ? away * picks[expert] / homes : 0;
        // Among equals, the heaviest copy is split.
        return saved + 1e-3 * costs.expertPick() * picks[expert] / count;
    }

    private double work(double mean) {
        return Math.max(costs.expertRead() * (1 - FastMath.exp(-mean)), costs.expertPick() * mean);
    }

    /** What one copy of each expert adds to its rank. */
    private double[] times(int[] copies) {
        double[] time = new double[picks.length];
        Arrays.setAll(time, expert -> {
            double abroad = homes == 1 ? 1 : Math.max(0, 1 - (double) copies[expert] / homes);
            return work(picks[expert] / copies[expert]) + away * abroad * picks[expert] / copies[expert];
        });
        return time;
    }

    /** The row as it fills, up to a size for each rank. */
    private final class PartialRow {
        final int[] row = new int[domains.slots];
        private final double[] load = new double[domains.ranks];
        private final int[] filled = new int[domains.ranks];
        /** Each expert's slots, as a linked list. */
        private final int[] lastSlot = new int[picks.length];

        private final int[] slotBefore = new int[domains.slots];

        PartialRow() {
            Arrays.fill(lastSlot, Row.NONE);
            Arrays.fill(row, Placements.EMPTY);
        }

        /** Over the nodes, and onto their lightest ranks. A copy that finds no rank leaves a slot empty. */
        void spread(int expert, int copies, double time, int size) {
            int[] onNode = new int[domains.senders.onNode.length];
            boolean[] holds = new boolean[domains.ranks];
            for (int slot = lastSlot[expert]; slot != Row.NONE; slot = slotBefore[slot]) {
                holds[domains.rankOfSlot[slot]] = true;
                onNode[domains.nodeOf[domains.rankOfSlot[slot]]]++;
            }
            for (int copy = 0; copy < copies; copy++) {
                int best = Row.NONE;
                for (int rank = 0; rank < domains.ranks; rank++) {
                    boolean open = filled[rank] < size && !holds[rank];
                    int crowding = best == Row.NONE ? -1 : onNode[domains.nodeOf[rank]] - onNode[domains.nodeOf[best]];
                    best = open && (crowding < 0 || (crowding == 0 && load[rank] < load[best])) ? rank : best;
                }
                if (best != Row.NONE) {
                    put(best, expert, time);
                    holds[best] = true;
                    onNode[domains.nodeOf[best]]++;
                }
            }
        }

        /** Puts each in turn on the lightest rank with room. */
        void fill(int[] experts, double[] time, int size) {
            MinHeap lightest = new MinHeap(domains.ranks);
            IntStream.range(0, domains.ranks)
                    .filter(rank -> filled[rank] < size)
                    .forEach(rank -> lightest.add(rank, load[rank]));
            for (int expert : experts) {
                int rank = lightest.removeTop();
                put(rank, expert, time[expert]);
                if (filled[rank] < size) {
                    lightest.add(rank, load[rank]);
                }
            }
        }

        private void put(int rank, int expert, double time) {
            int slot = rank * domains.size + filled[rank]++;
            row[slot] = expert;
            slotBefore[slot] = lastSlot[expert];
            lastSlot[expert] = slot;
            load[rank] += time;
        }
    }
}

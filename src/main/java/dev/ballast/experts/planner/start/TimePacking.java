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
import java.util.stream.IntStream;

/**
 * A greedy start for time. Each spare slot goes to the expert whose next copy saves most traffic and adds least work. That
 * copies hot experts to every node where senders can stay at home, and wastes spares on cold ones where reads dominate.
 */
public final class TimePacking {
    private final RankDomains domains;
    private final Costs costs;
    private final double[] picks;
    private final int[] copies;
    /** How many nodes, or ranks if there is one node, a copy can be at home on. It is 1 if home does not matter. */
    private final int homes;
    /** What a pick takes that leaves home. */
    private final double away;

    private TimePacking(RankDomains domains, Costs costs, double[] picks, boolean sendsHome) {
        this.domains = domains;
        this.costs = costs;
        this.picks = picks;
        copies = new int[picks.length];
        Arrays.fill(copies, 1);
        int nodes = domains.firstSlots(true).length - 1;
        homes = !sendsHome ? 1 : nodes > 1 ? nodes : domains.ranks;
        away = costs.exchange() == Exchange.NONE ? 0 : nodes > 1 ? costs.networkToken() : costs.linkToken();
    }

    /** The layer's groups must not be tied. */
    public static int[] pack(PlanRequest request, Costs costs, Layer layer) {
        double perRank = (double) request.batch() * request.picks() / layer.domains.ranks;
        double[] picks =
                Arrays.stream(layer.weight).map(weight -> weight * perRank).toArray();
        boolean sendsHome = request.dispatch() == Dispatch.NEAREST
                || (request.dispatch() == Dispatch.TABLE && !request.sharedTable());
        TimePacking packing = new TimePacking(layer.domains, costs, picks, sendsHome);
        packing.replicate();
        return layer.mended(packing.place());
    }

    private void replicate() {
        MinHeap cheapest = new MinHeap(picks.length);
        for (int expert = 0; expert < picks.length; expert++) {
            cheapest.add(expert, costOfCopy(expert));
        }
        for (int spare = picks.length; spare < domains.slots; spare++) {
            int expert = cheapest.top();
            copies[expert]++;
            cheapest.rekeyTop(copies[expert] < domains.ranks ? costOfCopy(expert) : Double.MAX_VALUE);
        }
    }

    private double costOfCopy(int expert) {
        int count = copies[expert];
        double saved = count < homes ? away * picks[expert] / homes : 0;
        // Among equals, the heaviest copy is split.
        double relief = 1e-3 * costs.expertPick() * picks[expert] / count;
        return (count + 1) * work(picks[expert] / (count + 1)) - count * work(picks[expert] / count) - saved - relief;
    }

    private double work(double mean) {
        return Math.max(costs.expertRead() * (1 - FastMath.exp(-mean)), costs.expertPick() * mean);
    }

    /** Experts with copies go first, spread over the nodes. A copy that finds no rank leaves a slot empty. */
    private int[] place() {
        int[] row = new int[domains.slots];
        Arrays.fill(row, Placements.EMPTY);
        double[] time = new double[picks.length];
        Arrays.setAll(time, expert -> {
            double abroad = homes == 1 ? 1 : Math.max(0, 1 - (double) copies[expert] / homes);
            return work(picks[expert] / copies[expert]) + away * abroad * picks[expert] / copies[expert];
        });
        int[] order = Packing.heaviestFirst(time);
        double[] load = new double[domains.ranks];
        int[] filled = new int[domains.ranks];
        for (int expert : order) {
            int[] onNode = new int[copies[expert] > 1 ? domains.senders.onNode.length : 0];
            for (int copy = 0; copies[expert] > 1 && copy < copies[expert]; copy++) {
                int best = Row.NONE;
                for (int rank = 0; rank < domains.ranks; rank++) {
                    boolean open = filled[rank] == 0
                            || (filled[rank] < domains.size && row[rank * domains.size + filled[rank] - 1] != expert);
                    int crowding = best == Row.NONE ? -1 : onNode[domains.nodeOf[rank]] - onNode[domains.nodeOf[best]];
                    best = open && (crowding < 0 || (crowding == 0 && load[rank] < load[best])) ? rank : best;
                }
                if (best != Row.NONE) {
                    row[best * domains.size + filled[best]++] = expert;
                    load[best] += time[expert];
                    onNode[domains.nodeOf[best]]++;
                }
            }
        }
        MinHeap lightest = new MinHeap(domains.ranks);
        IntStream.range(0, domains.ranks)
                .filter(rank -> filled[rank] < domains.size)
                .forEach(rank -> lightest.add(rank, load[rank]));
        for (int expert : order) {
            if (copies[expert] == 1) {
                int rank = lightest.removeTop();
                row[rank * domains.size + filled[rank]++] = expert;
                load[rank] += time[expert];
                if (filled[rank] < domains.size) {
                    lightest.add(rank, load[rank]);
                }
            }
        }
        return row;
    }
}

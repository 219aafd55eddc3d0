package dev.ballast.experts.planner;

import dev.ballast.experts.planner.dispatch.Destinations;
import dev.ballast.experts.planner.dispatch.Senders;
import dev.ballast.experts.planner.layer.MinHeap;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Makes the table of an engine in which each rank sends all its tokens for an expert to one copy. */
public final class Routes {
    private static final int PASSES = 8;

    private Routes() {}

    /**
     * One layer's slots, as {@code [expert][source rank]}. Ranks that the dispatch leaves free are shared equally among
     * the copies, those that are left over going to the lightest ranks, and each takes a copy on its own node if it can.
     * An expert without a copy has {@link Placements#EMPTY}.
     */
    public static int[][] table(Shape shape, Dispatch dispatch, int[] row, long[] loads) {
        Shape oneLayer = new Shape(1, shape.experts(), shape.ranks(), shape.slots(), shape.nodes(), shape.groups());
        Placements.requireWholeRanks(oneLayer, new int[][] {row});
        PlanRequest.requireLoads(oneLayer, new long[][] {loads});
        Destinations layer = Destinations.of(shape, dispatch, 0, new int[][] {row}, null)[0];
        Senders senders = layer.senders;
        int[][] slots = layer.slots();
        double[] rankLoads = layer.rankLoads(loads);
        int[][] table = new int[shape.experts()][senders.nodeOf.length];
        List<FreeSenders> undecided = new ArrayList<>();
        for (int expert = 0; expert < table.length; expert++) {
            int[] copies = Arrays.stream(slots[expert])
                    .map(slot -> slot / layer.slotsPerRank)
                    .toArray();
            // A dead rank sends nothing, so any copy will do for it.
            Arrays.fill(table[expert], copies.length == 0 ? Placements.EMPTY : slots[expert][0]);
            List<Integer> free = new ArrayList<>();
            if (copies.length > 1) {
                int[] choices = layer.choices(expert);
                for (int sender : senders.ranks) {
                    table[expert][sender] = choices[sender];
                    if (choices[sender] == Senders.FREE) {
                        free.add(sender);
                    }
                }
            }
            if (!free.isEmpty()) {
                undecided.add(new FreeSenders(expert, free, copies, (double) loads[expert] / senders.ranks.length));
            }
        }
        undecided.sort((one, other) -> Double.compare(other.tokensEach, one.tokensEach));
        for (int pass = 0; pass < PASSES; pass++) {
            undecided.forEach(free -> free.roundQuotas(rankLoads));
        }
        undecided.forEach(free -> free.assign(senders.nodeOf, slots[free.expert], table[free.expert]));
        return table;
    }

    /** The senders that may choose among one expert's copies. */
    private static final class FreeSenders {
        final int expert;
        final double tokensEach;

        private final List<Integer> senders;
        private final int[] holders;
        /** How many of them each copy takes. It starts as the plan's equal part, which need not be whole. */
        private final double[] quota;

        FreeSenders(int expert, List<Integer> senders, int[] holders, double tokensEach) {
            this.expert = expert;
            this.senders = senders;
            this.holders = holders;
            this.tokensEach = tokensEach;
            quota = new double[holders.length];
            Arrays.fill(quota, (double) senders.size() / holders.length);
        }

        void roundQuotas(double[] rankLoads) {
            int least = senders.size() / holders.length;
            MinHeap lightest = new MinHeap(holders.length);
            for (int copy = 0; copy < holders.length; copy++) {
                setQuota(copy, least, rankLoads);
                lightest.add(copy, rankLoads[holders[copy]]);
            }
            for (int left = senders.size() % holders.length; left > 0; left--) {
                setQuota(lightest.removeTop(), least + 1, rankLoads);
            }
        }

        void assign(int[] nodeOf, int[] slots, int[] routes) {
            List<Integer> left = new ArrayList<>();
            for (int sender : senders) {
                int copy = 0;
                while (copy < holders.length && (quota[copy] == 0 || nodeOf[holders[copy]] != nodeOf[sender])) {
                    copy++;
                }
                if (copy == holders.length) {
                    left.add(sender);
                } else {
                    quota[copy]--;
                    routes[sender] = slots[copy];
                }
            }
            int copy = 0;
            for (int sender : left) {
                while (quota[copy] == 0) {
                    copy = (copy + 1) % holders.length;
                }
                quota[copy]--;
                routes[sender] = slots[copy];
                copy = (copy + 1) % holders.length;
            }
        }

        private void setQuota(int copy, int count, double[] rankLoads) {
            rankLoads[holders[copy]] += (count - quota[copy]) * tokensEach;
            quota[copy] = count;
        }
    }
}

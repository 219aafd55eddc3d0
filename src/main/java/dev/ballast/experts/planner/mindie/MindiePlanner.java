package dev.ballast.experts.planner.mindie;

import dev.ballast.experts.planner.Placements;
import dev.ballast.platform.Refusal;
import java.util.Arrays;

/**
 * Plans one layer. Each mode first works out what MindIE-SD's greedy rule would do, and returns nothing worse. The same
 * input gives the same plan.
 */
public record MindiePlanner(MindieMode mode, int experts, int ranks, int maxSwaps) {
    public static final int MAX_SLOTS = 2048;
    public static final int MAX_RANKS = 256;

    /**
     * Returns {@code held} itself when nothing is better.
     *
     * @param traffic {@code [rank][expert]}: the tokens that each rank routed. AG and EX need only the sum of the rows
     * @param held the expert in each slot now. It may lack experts, which the plan brings back
     */
    public LayerPlan plan(long[][] traffic, int[] held) {
        if (mode == MindieMode.A2A && traffic.length != ranks) {
            throw Refusal.invalid("A2A needs the traffic of each of %d ranks, not of %d", ranks, traffic.length);
        }
        long[] demand = new long[experts];
        for (long[] row : traffic) {
            Arrays.setAll(demand, expert -> demand[expert] + row[expert]);
        }
        Board live = new Board(demand, ranks, held);
        LayerPlan plan = switch (mode) {
            case A2A -> new LocalitySearch(traffic).plan(live);
            case AG -> PeakLoadSearch.plan(live);
            case EX -> new SwapSearch(maxSwaps).plan(live);
        };
        Placements.validate(live.shape(), new int[][] {plan.row()});
        return Arrays.equals(plan.row(), held) ? new LayerPlan(held, 0) : plan;
    }

    /**
     * Where each rank sends each expert's tokens, as {@code [rank][expert]}: to itself if it holds the expert. The others
     * are dealt out over its holders in turn.
     */
    public static int[][] routes(int[] row, int experts, int ranks) {
        int width = row.length / ranks;
        int[][] slots = Placements.slotsByExpert(row, experts);
        int[][] routes = new int[ranks][experts];
        for (int expert = 0; expert < experts; expert++) {
            int[] holders =
                    Arrays.stream(slots[expert]).map(slot -> slot / width).toArray();
            int turn = expert;
            for (int rank = 0; rank < ranks; rank++) {
                routes[rank][expert] =
                        Arrays.binarySearch(holders, rank) >= 0 ? rank : holders[turn++ % holders.length];
            }
        }
        return routes;
    }
}

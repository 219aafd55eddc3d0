package dev.ballast.experts.planner.mindie;

import dev.ballast.experts.planner.Mode;
import dev.ballast.experts.planner.PlanRequest;
import dev.ballast.experts.planner.Planner;

/** Mode AG: the lowest peak load, wherever that puts the experts. */
final class PeakLoadSearch {
    private static final Planner PLANNER = new Planner(1);

    private PeakLoadSearch() {}

    static LayerPlan plan(Board live) {
        PlanRequest request = PlanRequest.of(live.shape(), new long[][] {live.demand})
                .withLive(new int[][] {live.row()})
                .withMode(Mode.FRESH);
        Board searched = live.with(PLANNER.plan(request).placement()[0]);
        // The general planner fills every slot, and now and then it is better to leave some empty.
        Board greedy = greedy(live);
        Board best = greedy.peak() < searched.peak() ? greedy : searched;
        boolean keep = live.isComplete() && best.peak() >= live.peak() - live.rounding();
        return keep ? new LayerPlan(live.row(), 0) : new LayerPlan(best.row(), best.balance() - live.balance());
    }

    /** MindIE-SD's rule: add the copy that lowers the peak most, while one does. */
    static Board greedy(Board live) {
        Board board = live.dealt();
        while (true) {
            int bestSlot = -1;
            int bestExpert = -1;
            double bestPeak = board.peak() - board.rounding();
            int busiest = board.busiest();
            for (int expert = 0; expert < board.demand.length; expert++) {
                if (!board.holds(busiest, expert)) {
                    continue;
                }
                double share = (double) board.demand[expert] / (board.copies(expert) + 1);
                double relieved = peakAfterRelief(board, expert, share / board.copies(expert));
                for (int rank = 0; rank < board.ranks; rank++) {
                    double peak = Math.max(relieved, board.load(rank) + share);
                    if (peak < bestPeak && !board.holds(rank, expert) && board.spareSlot(rank) >= 0) {
                        bestPeak = peak;
                        bestSlot = board.spareSlot(rank);
                        bestExpert = expert;
                    }
                }
            }
            if (bestSlot < 0) {
                return board;
            }
            board.put(bestSlot, bestExpert);
        }
    }

    private static double peakAfterRelief(Board board, int expert, double relief) {
        double peak = 0;
        for (int rank = 0; rank < board.ranks; rank++) {
            peak = Math.max(peak, board.load(rank) - (board.holds(rank, expert) ? relief : 0));
        }
        return peak;
    }
}

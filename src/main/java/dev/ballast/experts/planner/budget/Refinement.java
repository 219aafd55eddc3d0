package dev.ballast.experts.planner.budget;

import dev.ballast.experts.planner.search.LayerSearch;

/** Spends a budget by each layer's {@link LayerSearch}. A quick pass shows what a move is worth, and others search there. */
public final class Refinement {
    private static final int PASSES = 2;

    private Refinement() {}

    public static BudgetAllocation spend(
            Frontier[] frontiers, LayerSearch[] searches, int budget, double leastPrice, Workers workers) {
        int spare = Math.max(0, budget - SearchDepth.forcedMoves(frontiers));
        int most = (int) Math.min(spare, 8 + 4L * spare / frontiers.length);
        workers.forEachLayer(layer -> {
            Frontier frontier = frontiers[layer];
            if (frontier.worth > 0) {
                searches[layer].survey(frontier.candidates, frontier.mended, leastPrice / frontier.worth, most);
            } else {
                frontier.explore(0);
            }
        });
        BudgetAllocation spent = new BudgetAllocation(frontiers, budget, leastPrice);
        // Each pass finds better moves, which changes what the budget's last one is worth.
        int passes = spent.marginalPrice() > leastPrice ? PASSES : 1;
        for (int left = passes; left > 0; left--) {
            double price = spent.marginalPrice();
            (left == 1 ? workers : workers.withoutProgress()).forEachLayerWithProgress(layer -> {
                Frontier frontier = frontiers[layer];
                if (frontier.worth > 0 && spare > 0) {
                    searches[layer].deepen(frontier.candidates, price / frontier.worth, passes);
                }
            });
            spent = new BudgetAllocation(frontiers, budget, leastPrice);
        }
        return spent;
    }
}

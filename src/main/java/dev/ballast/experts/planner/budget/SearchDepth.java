package dev.ballast.experts.planner.budget;

/** Decides how far each layer is searched. To search all to their ends would mostly find what the budget cannot buy. */
public final class SearchDepth {
    /** How far the price falls from one round to the next, at most. */
    private static final double DISCOUNT = 0.5;
    /** The slots times moves that further tries may cost in all. A few moves or a small model leave room for many. */
    private static final long RETRY_WORK = 350_000;

    private static final int MOST_RETRIES = 32;

    private SearchDepth() {}

    /** Each layer first gets an equal part of half the budget, which shows roughly what a move is worth. */
    public static BudgetAllocation spend(
            Frontier[] frontiers, int budget, double leastPrice, int slots, Workers workers) {
        int forced = forcedMoves(frontiers);
        int spare = budget - forced;
        if (spare >= frontiers.length * slots) {
            workers.forEachLayerWithProgress(layer -> frontiers[layer].exploreAt(leastPrice));
            return new BudgetAllocation(frontiers, budget, leastPrice);
        }
        int part = (spare + frontiers.length - 1) / frontiers.length;
        workers.forEachLayerWithProgress(layer -> frontiers[layer].explore((part + 1) / 2));
        if (spare <= 0) {
            return new BudgetAllocation(frontiers, budget, leastPrice);
        }
        double guess = new BudgetAllocation(frontiers, forced + 1 + spare / 3, leastPrice).marginalPrice();
        BudgetAllocation spent = lowerPriceUntilSpent(frontiers, budget, guess, leastPrice, workers);
        int retries = (int) Math.min(MOST_RETRIES, RETRY_WORK / frontiers.length / (part + 3) / slots);
        if (retries == 0) {
            return spent;
        }
        workers.forEachLayer(layer -> frontiers[layer].retryAt(spent.marginalPrice(), retries));
        return new BudgetAllocation(frontiers, budget, leastPrice);
    }

    public static int forcedMoves(Frontier[] frontiers) {
        int moves = 0;
        for (Frontier frontier : frontiers) {
            moves += frontier.forcedMoves;
        }
        return moves;
    }

    private static BudgetAllocation lowerPriceUntilSpent(
            Frontier[] frontiers, int budget, double guess, double leastPrice, Workers workers) {
        double price = guess;
        while (true) {
            double asked = price;
            workers.forEachLayer(layer -> frontiers[layer].exploreAt(asked));
            BudgetAllocation spent = new BudgetAllocation(frontiers, budget, leastPrice);
            if (spent.marginalPrice() >= asked) {
                return spent;
            }
            price = Math.max(spent.marginalPrice(), asked * DISCOUNT);
        }
    }
}

package dev.ballast.experts.planner.budget;
import dev.ballast.experts.planner.search.Annealing;
import dev.ballast.experts.planner.balance.LoadedRow;
import dev.ballast.experts.planner.layer.Layer;
import dev.ballast.experts.planner.search.StepObjective;
import dev.ballast.experts.planner.start.Relabelling;
import dev.ballast.experts.planner.workload.Outlook;
import dev.ballast.experts.planner.PlanRequest;
import dev.ballast.experts.planner.layer.RankDomains;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Takes rows that were planned from counts on to the cost of a step, when the request has single steps or tokens. */
public final class Refinement {
    /** The changes that are tried for each slot of a fresh row, with hops and without. */
    private static final long TRIES_WITH_HOPS = 3500;

    private static final long TRIES = 1000;
    /** The same where moves have a price. Few are bought, and an engine may be waiting. */
    private static final long PRICED_TRIES = 250;
    /** Small layers are the harder ones, so they get as many tries as a layer of this size. */
    private static final int LEAST_SLOTS = 160;
    /** Larger models get fewer tries a slot, so that a plan takes seconds. With 256 experts this is 5 million tries. */
    private static final long MOST_WORK = 270_000_000L;

    /** Prices are for all slots of a layer. No move buys more than the first, and a fresh row is worth the second. */
    private static final double HIGHEST_PRICE = 8;

    private static final double FRESH_PRICE = 0.004;
    /** The temperature of a priced search beside its price. Much hotter, and it buys moves at random. */
    private static final double WARMTH = 0.8;

    private static final int PASSES = 3;

    private final PlanRequest request;

    public Refinement(PlanRequest request) {
        this.request = request;
    }

    /** The best row whatever it moves; or the live one, mended, if that is as good. */
    public int[] fresh(int layer, Layer target, @Nullable Outlook outlook, int @Nullable [] live) {
        StepObjective objective = new StepObjective(request, layer, target, outlook);
        LoadedRow state = new LoadedRow(target.domains, target.weight, target.freshRow(), null);
        new Annealing(objective, state, null).cool(Annealing.melting(objective), 0, freshTries(objective));
        if (live == null) {
            return state.expertAt;
        }
        // Matching ranks to the live ones saves moves, but can part experts that share tokens.
        Candidates rows = new Candidates();
        int[] matched = Relabelling.matchRanks(target.domains, state.expertAt, live, target.weight.length);
        for (int[] row : new int[][] {target.mended(live), matched, state.expertAt}) {
            LoadedRow other = new LoadedRow(target.domains, target.weight, row, live);
            rows.add(other, objective.start(other));
        }
        return rows.get(rows.bestAt(FRESH_PRICE / live.length)).row();
    }

    /**
     * Spends the budget again. A quick pass over each layer shows what a move is worth, and a longer one searches at
     * that price.
     */
    public BudgetAllocation spend(Frontier[] frontiers, BudgetAllocation byCounts, double leastPrice, Workers workers) {
        int budget = request.maxMoves();
        int spare = Math.max(0, budget - SearchDepth.forcedMoves(frontiers));
        int[][] offers = new int[frontiers.length][];
        Arrays.setAll(offers, layer -> byCounts.offer(layer).row());
        int most = (int) Math.min(spare, 8 + 4L * spare / frontiers.length);
        workers.forEachLayer(layer -> survey(layer, frontiers[layer], offers[layer], leastPrice, most));
        BudgetAllocation spent = new BudgetAllocation(frontiers, budget, leastPrice);
        int slots = offers[0].length;
        boolean ample = spare >= (long) frontiers.length * slots && leastPrice * slots < FRESH_PRICE;
        // Each pass finds better moves, which changes what the budget's last one is worth.
        for (int left = spent.marginalPrice() > leastPrice ? PASSES : 1; left > 0; left--) {
            BudgetAllocation before = spent;
            (left == 1 ? workers : workers.withoutProgress())
                    .forEachLayerWithProgress(layer ->
                            deepen(layer, frontiers[layer], before.offer(layer).row(), before.marginalPrice(), ample));
            spent = new BudgetAllocation(frontiers, budget, leastPrice);
        }
        return spent;
    }

    private void survey(int layer, Frontier frontier, int[] byCounts, double leastPrice, int moves) {
        if (frontier.worth == 0) {
            return;
        }
        StepObjective objective = new StepObjective(request, layer, frontier.target, frontier.outlook);
        LoadedRow mended = frontier.stateOf(frontier.candidates.get(0).row());
        frontier.rescore();
        LoadedRow offered = frontier.stateOf(byCounts);
        frontier.candidates.add(offered, objective.start(offered));
        double least = leastPrice / frontier.worth;
        new Annealing(objective, mended, frontier.candidates)
                .discount(
                        Math.max(least, HIGHEST_PRICE / byCounts.length),
                        least,
                        mended.moves() + moves,
                        tries(objective, PRICED_TRIES) / 2);
    }

    private void deepen(int layer, Frontier frontier, int[] start, double commonPrice, boolean ample) {
        if (frontier.worth == 0) {
            return;
        }
        StepObjective objective = new StepObjective(request, layer, frontier.target, frontier.outlook);
        double price = commonPrice / frontier.worth;
        double melting = Annealing.melting(objective);
        new Annealing(objective, frontier.stateOf(start), frontier.candidates)
                .cool(
                        ample ? melting : Math.min(melting, WARMTH * price),
                        price,
                        ample ? freshTries(objective) : tries(objective, PRICED_TRIES));
    }

    private long freshTries(StepObjective objective) {
        return tries(objective, objective.hopPrice > 0 ? TRIES_WITH_HOPS : TRIES);
    }

    private long tries(StepObjective objective, long perSlot) {
        RankDomains domains = objective.target.domains;
        // A try takes longer on larger ranks, and with more experts until their tables have outgrown the cache.
        int workOfTry = 12 + domains.size + Math.min(request.shape().experts(), 256) / 8;
        long most = MOST_WORK / request.shape().layers() / workOfTry;
        return domains.ranks == 1
                ? 0
                : Math.min(most, perSlot * Math.max(domains.slots, Math.min(LEAST_SLOTS, 4 * domains.slots)));
    }
}

package dev.ballast.experts.planner.budget;

import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.balance.ChangeWeights;
import dev.ballast.experts.planner.balance.HedgedSearch;
import dev.ballast.experts.planner.balance.LoadedRow;
import dev.ballast.experts.planner.balance.PeakSearch;
import dev.ballast.experts.planner.balance.Search;
import dev.ballast.experts.planner.bound.Floor;
import dev.ballast.experts.planner.budget.Candidates.Candidate;
import dev.ballast.experts.planner.layer.Layer;
import dev.ballast.experts.planner.start.Grouping;
import dev.ballast.experts.planner.workload.Outlook;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import org.jspecify.annotations.Nullable;

/** Explores one layer from its live row. Prices are what a move must buy, in units of the average layer's mean load. */
public final class Frontier {
    /** A fresh row rarely keeps more than half of the live one. */
    private static final double FRESH_MOVES = 0.5;

    /** The layer's load, relative to the average layer's. A layer with none is not searched. */
    final double importance;

    /** What a fall in the layer's score is worth: its importance, times the windows for which the gain should last. */
    final double worth;

    public final Floor floor;
    public final Layer target;
    public final @Nullable Outlook outlook;
    /** The valid row nearest to the live one, and its moves. */
    public final int[] mended;

    public final int forcedMoves;
    public final Candidates candidates = new Candidates();

    private final Layer newest;

    private final int[] live;
    private final List<Walk> walks = new ArrayList<>();
    private boolean triedFresh;

    public Frontier(Layer newest, @Nullable Outlook outlook, int[] live, double importance, double windows) {
        this.newest = newest;
        worth = importance * windows;
        this.target = newest.facing(outlook);
        this.outlook = outlook;
        this.live = live;
        this.importance = importance;
        floor = newest.floor;

        mended = target.mended(live);
        forcedMoves = Placements.rowMoves(live, mended, target.domains.size);
    }

    /** The candidate's peak on the newest loads. */
    public double peakOf(Candidate candidate) {
        return outlook == null && !walks.isEmpty() ? candidate.score() : newest.peakOf(candidate.row());
    }

    /** Searches until it has made so many moves beyond the forced ones. */
    void explore(int moves) {
        begin();
        if (importance > 0) {
            walks.get(0).walkTo(forcedMoves + moves);
        }
    }

    public void exploreAt(double commonPrice) {
        begin();
        if (importance == 0) {
            return;
        }
        double price = commonPrice / worth;
        for (Walk walk : walks) {
            walk.walkAt(price);
        }
        if (target.isTied()) {
            regroup(price);
        }
        // With few slots a rank, a search from the live row can end well short of a fresh one.
        if (!triedFresh
                && (outlook == null || worth > 2 * importance)
                && mayPay(target.floor.peak(), FRESH_MOVES * live.length, price)) {
            triedFresh = true;
            Walk fresh = open(target.freshRowNear(live), ChangeWeights.STEADY);
            if (outlook != null) {
                fresh.takeFreeChanges();
            }
        }
    }

    /** Tries other ways to the best candidate, each from a row on the best way so far. */
    void retryAt(double commonPrice, int tries) {
        if (importance == 0 || outlook != null) {
            return;
        }
        double price = commonPrice / worth;
        SplittableRandom random = new SplittableRandom(0);
        for (int tried = 0; tried < tries; tried++) {
            double along = random.nextDouble();
            int[] start = candidates
                    .get((int) (along * along * candidates.bestAt(price)))
                    .row();
            open(start, ChangeWeights.erratic(random)).walkAt(price);
        }
    }

    /** A search keeps groups on their nodes. To try others, it restarts after 1, 2, 3, 4, 6, 9... swaps of groups. */
    private void regroup(double price) {
        Grouping grouping = target.nearestGrouping(live);
        int exchanges = 0;
        for (int walk = 1; grouping.improve(Math.max(1, exchanges / 2)); walk++) {
            exchanges += Math.max(1, exchanges / 2);
            if (walk == walks.size()) {
                int[] start = target.mended(live, grouping);
                int moves = Placements.rowMoves(live, start, target.domains.size);
                if (!mayPay(target.floor.peak(), moves, price)) {
                    return;
                }
                walks.add(open(start, ChangeWeights.STEADY));
                walks.get(walk).takeFreeChanges();
                walks.get(walk).walkAt(price);
            }
        }
    }

    private void begin() {
        if (walks.isEmpty()) {
            walks.add(open(mended.clone(), ChangeWeights.STEADY));
            if (importance > 0) {
                walks.get(0).takeFreeChanges();
            }
        }
    }

    private boolean mayPay(double peak, double moves, double price) {
        return PeakSearch.goodEnough(peak, target.domains.size) + price * moves
                < candidates.get(candidates.bestAt(price)).value(price);
    }

    private Walk open(int[] start, ChangeWeights weights) {
        LoadedRow state = new LoadedRow(target.domains, target.weight, start, live);
        double lowest = Math.max(target.floor.peak(), state.heaviestDomainMean());
        Search search = outlook == null ? new PeakSearch(state, lowest, weights) : new HedgedSearch(state, outlook);
        return new Walk(search, lowest, candidates);
    }
}

package dev.ballast.experts.planner;

import dev.ballast.experts.planner.Candidates.Candidate;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import org.jspecify.annotations.Nullable;

/** Explores one layer from its live row. Prices are what a move must buy, in units of the average layer's mean load. */
final class Frontier {
    /** A fresh row rarely keeps more than half of the live one. */
    private static final double FRESH_MOVES = 0.5;

    /** The layer's load, relative to the average layer's. A layer with none is not searched. */
    final double importance;

    /** What a fall in the layer's score is worth: its importance, times the windows for which the gain should last. */
    final double worth;

    final Floor floor;
    final Layer aim;
    final @Nullable Outlook outlook;
    Candidates candidates = new Candidates();

    private final Layer newest;
    private boolean scoresArePeaks;
    private final int[] live;
    private final List<Route> routes = new ArrayList<>();
    private boolean triedFresh;

    Frontier(Layer newest, @Nullable Outlook outlook, int[] live, double importance, double windows) {
        this.newest = newest;
        worth = importance * windows;
        this.aim = newest.facing(outlook);
        this.outlook = outlook;
        this.live = live;
        this.importance = importance;
        floor = newest.floor;
        scoresArePeaks = outlook == null;
        routes.add(open(aim.mended(live), SearchWeights.STEADY));
        if (importance > 0) {
            routes.get(0).takeFreeSteps();
        }
    }

    int forcedMoves() {
        return candidates.get(0).moves();
    }

    /** The candidate's peak on the newest loads. */
    double peakOf(Candidate candidate) {
        return scoresArePeaks ? candidate.score() : newest.peakOf(candidate.row());
    }

    /** Drops the candidates and their searches, to make way for those of another objective. */
    void rescore() {
        candidates = new Candidates();
        routes.clear();
        scoresArePeaks = false;
    }

    SearchState stateOf(int[] row) {
        return new SearchState(aim.domains, aim.weight, row, live);
    }

    /** Searches until it has made so many moves beyond the forced ones. */
    void explore(int moves) {
        if (importance > 0) {
            routes.get(0).walkTo(forcedMoves() + moves);
        }
    }

    void exploreAt(double commonPrice) {
        if (importance == 0) {
            return;
        }
        double price = commonPrice / worth;
        for (Route route : routes) {
            route.walkAt(price);
        }
        if (aim.isTied()) {
            regroup(price);
        }
        // With few slots a rank, a search from the live row can end well short of a fresh one.
        if (!triedFresh
                && (outlook == null || worth > 2 * importance)
                && mayPay(aim.floor.peak(), FRESH_MOVES * live.length, price)) {
            triedFresh = true;
            Route fresh = open(aim.freshRowNear(live), SearchWeights.STEADY);
            if (outlook != null) {
                fresh.takeFreeSteps();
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
            open(start, SearchWeights.erratic(random)).walkAt(price);
        }
    }

    /** Steps never take a group to another node, so 1, 2, 3, 4, 6, 9... exchanges of groups each start a route. */
    private void regroup(double price) {
        Grouping grouping = aim.nearestGrouping(live);
        int exchanges = 0;
        for (int route = 1; grouping.improve(Math.max(1, exchanges / 2)); route++) {
            exchanges += Math.max(1, exchanges / 2);
            if (route == routes.size()) {
                int[] start = aim.mended(live, grouping);
                int moves = Placements.rowMoves(live, start, aim.domains.size);
                if (!mayPay(aim.floor.peak(), moves, price)) {
                    return;
                }
                routes.add(open(start, SearchWeights.STEADY));
                routes.get(route).takeFreeSteps();
                routes.get(route).walkAt(price);
            }
        }
    }

    private boolean mayPay(double peak, double moves, double price) {
        return PeakSearch.goodEnough(peak, aim.domains.size) + price * moves
                < candidates.get(candidates.bestAt(price)).value(price);
    }

    private Route open(int[] start, SearchWeights temper) {
        SearchState state = stateOf(start);
        double lowest = Math.max(aim.floor.peak(), state.heaviestDomainMean());
        Search search = outlook == null ? new PeakSearch(state, lowest, temper) : new HedgedSearch(state, outlook);
        return new Route(search, lowest, candidates);
    }
}

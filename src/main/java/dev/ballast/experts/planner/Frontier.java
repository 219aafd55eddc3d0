package dev.ballast.experts.planner;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What moves can buy in one layer: the best rows found so far, by rising moves and falling score. */
final class Frontier {
    /**
     * A row that a search passed through.
     *
     * @param score what the search lowers: the peak, or the expected peak of the next window
     * @param peak the peak on the newest loads
     */
    record Offer(int moves, double score, double peak, Layout layout, int mark) {
        int[] row() {
            return layout.rowAt(mark);
        }
    }

    /** A fresh row rarely keeps more than half of the live one. */
    private static final double FRESH_MOVES = 0.5;

    /** The layer's mean rank load, relative to the other layers'. */
    final double importance;

    private final Layer newest;
    private final Layer aim;
    private final @Nullable Outlook outlook;
    private final int[] live;
    private final List<Offer> offers = new ArrayList<>();
    private final Route route;
    private final List<Route> regrouped = new ArrayList<>();
    private boolean triedRegrouping;
    private boolean triedFresh;

    /** Plans for {@code aim}, which is {@code newest} unless there is an outlook, starting from a valid row. */
    Frontier(Layer newest, Layer aim, @Nullable Outlook outlook, int[] live, int[] start, double importance) {
        this.newest = newest;
        this.aim = aim;
        this.outlook = outlook;
        this.live = live;
        this.importance = importance;
        route = open(start, aim.floor.peak());
    }

    List<Offer> offers() {
        return offers;
    }

    Floor floor() {
        return newest.floor;
    }

    int forcedMoves() {
        return offers.get(0).moves();
    }

    boolean canGoOn() {
        return importance > 0 && !route.hasEnded();
    }

    /** Searches until it has made so many moves beyond the forced ones. */
    void explore(int moves) {
        while (canGoOn() && route.layout().moves() - forcedMoves() < moves) {
            route.step();
        }
    }

    /** Searches wherever a move may buy more than {@code commonPrice}, which is in units of the average layer. */
    void exploreAt(double commonPrice) {
        if (importance == 0) {
            return;
        }
        double price = commonPrice / importance;
        walk(route, price);
        if (aim.isTied() && !triedRegrouping) {
            triedRegrouping = true;
            regroup(price);
        }
        for (Route other : regrouped) {
            walk(other, price);
        }
        // With few slots a rank, a search from the live row can end well short of a fresh one.
        double hoped = PeakSearch.goodEnough(aim.floor.peak(), aim.topology.size);
        if (!triedFresh && outlook == null && hoped + price * FRESH_MOVES * live.length < bestValue(price)) {
            triedFresh = true;
            open(Relabelling.matchRanks(aim.topology, aim.freshRow(), live, aim.weight.length), aim.floor.peak());
        }
    }

    /** Single steps never take a group to another node, so each number of exchanges starts a route of its own. */
    private void regroup(double price) {
        Grouping grouping = aim.nearestGrouping(live);
        for (int exchanges = 1; grouping.improve(exchanges); exchanges += exchanges / 2 + regrouped.size() % 2) {
            int[] start = aim.mended(live, grouping);
            if (grouping.peak() + price * Placements.rowMoves(live, start, aim.topology.size) < bestValue(price)) {
                regrouped.add(open(start, aim.floor.peak()));
            }
        }
    }

    private void walk(Route along, double price) {
        while (along.mayBeat(bestValue(price), price)) {
            along.step();
        }
    }

    private double bestValue(double price) {
        double best = Double.POSITIVE_INFINITY;
        for (Offer offer : offers) {
            best = Math.min(best, offer.score() + price * offer.moves());
        }
        return best;
    }

    private Route open(int[] start, double layerFloor) {
        Layout layout = new Layout(aim.topology, aim.weight, start, live);
        double floor = Math.max(layerFloor, layout.heaviestDomainMean());
        Search search = outlook == null ? new PeakSearch(layout, floor) : new HedgedSearch(layout, outlook);
        Route opened = new Route(search, floor, this::add);
        opened.start();
        return opened;
    }

    private void add(Route from) {
        Layout layout = from.layout();
        double score = from.score();
        int at = offers.size();
        while (at > 0 && offers.get(at - 1).moves() > layout.moves()) {
            at--;
        }
        if (at > 0 && offers.get(at - 1).score() <= score) {
            return;
        }
        if (at > 0 && offers.get(at - 1).moves() == layout.moves()) {
            offers.remove(--at);
        }
        while (at < offers.size() && offers.get(at).score() >= score) {
            offers.remove(at);
        }
        double peak = outlook == null ? score : newest.peakOf(layout.expertAt);
        offers.add(at, new Offer(layout.moves(), score, peak, layout, layout.mark()));
    }
}

package dev.ballast.experts.planner;

import java.util.Arrays;

/** A search from one starting row, walked only as far as its moves may still pay. */
final class Route {
    /** The most of its distance to the floor that a route is expected to close before its moves stop paying. */
    private static final double HOPE = 0.6;
    /** Moves that may fail to pay before a route is given up, beside one for every four ranks. */
    private static final int LOOKAHEAD = 8;

    private final Search search;
    private final Layout layout;
    private final double floor;
    private final Offers offers;
    /** The lowest score that this route has reached with each number of moves. */
    private double[] scoreAt = new double[0];

    private double lowest = Double.POSITIVE_INFINITY;
    private int fruitless;
    private boolean ended;

    /** No row on the route can score below {@code floor}. Those that it passes are added to {@code offers}. */
    Route(Search search, double floor, Offers offers) {
        this.search = search;
        this.layout = search.layout;
        this.floor = floor;
        this.offers = offers;
        note();
    }

    /** How many steps in a row may fail to lower the peak. Many ranks can share it, and each needs its own step. */
    static int patience(Topology topology) {
        return 16 + topology.ranks;
    }

    /** Slots that had to be refilled can be refilled otherwise for nothing. */
    void takeFreeSteps() {
        while (layout.moves() > 0 && fruitless < patience(layout.topology) && search.advanceForFree()) {
            note();
        }
        fruitless = 0;
    }

    void walkTo(int moves) {
        while (!ended && layout.moves() < moves) {
            step();
        }
    }

    /** Goes on while it may find a row whose score, with {@code price} for each move, is the lowest of all offers. */
    void walkAt(double price) {
        double overall = offers.get(offers.bestAt(price)).value(price);
        double own = Double.POSITIVE_INFINITY;
        for (int moves = 0; moves < scoreAt.length; moves++) {
            own = Math.min(own, scoreAt[moves] + price * moves);
        }
        int lookahead = LOOKAHEAD + layout.topology.ranks / 4;
        while (!ended
                && floor + price * (layout.moves() + 1) < overall
                && lowest - HOPE * (lowest - floor) + price * (layout.moves() + 1) < own
                && lowest + price * (layout.moves() - lookahead) < own) {
            step();
            own = Math.min(own, scoreAt[layout.moves()] + price * layout.moves());
            overall = Math.min(overall, own);
        }
    }

    private void step() {
        ended = fruitless >= patience(layout.topology) || !search.advance();
        if (!ended) {
            note();
        }
    }

    private void note() {
        double score = search.score();
        int moves = layout.moves();
        if (moves >= scoreAt.length) {
            int known = scoreAt.length;
            scoreAt = Arrays.copyOf(scoreAt, 2 * moves + 32);
            Arrays.fill(scoreAt, known, scoreAt.length, Double.POSITIVE_INFINITY);
        }
        fruitless = score < lowest ? 0 : fruitless + 1;
        lowest = Math.min(lowest, score);
        if (score < scoreAt[moves]) {
            scoreAt[moves] = score;
            offers.add(layout, score);
        }
    }
}

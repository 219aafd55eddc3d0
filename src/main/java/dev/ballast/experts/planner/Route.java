package dev.ballast.experts.planner;

import java.util.function.Consumer;

/** A search from one starting row, walked only as far as its moves may still pay. */
final class Route {
    private static final double HOPE = 0.7;
    private static final double LOOK = 8;

    private final Search search;
    private final Layout layout;
    private final double floor;
    private final Consumer<Route> onProgress;
    private double lowest = Double.POSITIVE_INFINITY;
    private int fewest;
    private int fruitless;
    private boolean ended;

    /** Tells {@code onProgress} of the start, and of each later state that has a lower score or fewer moves. */
    Route(Search search, double floor, Consumer<Route> onProgress) {
        this.search = search;
        this.layout = search.layout;
        this.floor = floor;
        this.onProgress = onProgress;
    }

    /** How many steps in a row may fail to lower the peak. Many ranks can share it, and each needs its own step. */
    static int patience(Topology topology) {
        return 16 + topology.ranks;
    }

    /** Slots that had to be refilled can be refilled otherwise for nothing, so that comes first. */
    void start() {
        boolean advanced = true;
        while (advanced && fruitless < patience(layout.topology)) {
            note();
            advanced = layout.moves() > 0 && search.advanceForFree();
        }
        fruitless = 0;
    }

    Layout layout() {
        return layout;
    }

    double score() {
        return search.score();
    }

    boolean hasEnded() {
        return ended;
    }

    /** Whether going on might beat an offer whose score plus priced moves is {@code value}. */
    boolean mayBeat(double value, double price) {
        double hoped = lowest - HOPE * (lowest - floor);
        return !ended
                && hoped + price * (layout.moves() + 1) < value
                && lowest + price * (layout.moves() - LOOK - layout.topology.ranks / 4.0) < value;
    }

    void step() {
        ended = fruitless >= patience(layout.topology) || !search.advance();
        if (!ended) {
            note();
        }
    }

    private void note() {
        double score = search.score();
        boolean lower = score < lowest;
        fruitless = lower ? 0 : fruitless + 1;
        if (lower || layout.moves() < fewest) {
            lowest = Math.min(lowest, score);
            fewest = layout.moves();
            onProgress.accept(this);
        }
    }
}

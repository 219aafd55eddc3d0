package dev.ballast.experts.planner.budget;

import dev.ballast.experts.planner.balance.LoadedRow;
import dev.ballast.experts.planner.balance.Search;
import dev.ballast.experts.planner.layer.RankDomains;
import java.util.Arrays;

/** A search from one starting row, walked only as far as its moves may still pay. */
public final class Walk {
    /** The most of its distance to the floor that a walk is expected to close before its moves stop paying. */
    private static final double EXPECTED_GAIN = 0.6;
    /** Moves that may fail to pay before a walk is given up, beside one for every four ranks. */
    private static final int LOOKAHEAD = 8;

    private final Search search;
    private final LoadedRow state;
    private final double floor;
    private final Candidates candidates;
    /** The lowest score that this walk has reached with each number of moves. */
    private double[] scoreAt = new double[0];

    private double lowest = Double.POSITIVE_INFINITY;
    private int fruitless;
    private boolean ended;

    /** No row on the walk can score below {@code floor}. Those that it passes are added to {@code candidates}. */
    Walk(Search search, double floor, Candidates candidates) {
        this.search = search;
        this.state = search.state;
        this.floor = floor;
        this.candidates = candidates;
        note();
    }

    /** How many changes in a row may fail to lower the peak. Many ranks can share it, and each needs its own change. */
    public static int patience(RankDomains domains) {
        return 16 + domains.ranks;
    }

    /** Slots that had to be refilled can be refilled otherwise for nothing. */
    void takeFreeChanges() {
        while (state.moves() > 0 && fruitless < patience(state.domains) && search.advanceForFree()) {
            note();
        }
        fruitless = 0;
    }

    void walkTo(int moves) {
        while (!ended && state.moves() < moves) {
            change();
        }
    }

    /** Goes on while it may find a row whose score, with {@code price} for each move, is the lowest of all candidates. */
    void walkAt(double price) {
        double overall = candidates.get(candidates.bestAt(price)).value(price);
        double own = Double.POSITIVE_INFINITY;
        for (int moves = 0; moves < scoreAt.length; moves++) {
            own = Math.min(own, scoreAt[moves] + price * moves);
        }
        int lookahead = LOOKAHEAD + state.domains.ranks / 4;
        while (!ended
                && floor + price * (state.moves() + 1) < overall
                && lowest - EXPECTED_GAIN * (lowest - floor) + price * (state.moves() + 1) < own
                && lowest + price * (state.moves() - lookahead) < own) {
            change();
            own = Math.min(own, scoreAt[state.moves()] + price * state.moves());
            overall = Math.min(overall, own);
        }
    }

    private void change() {
        ended = fruitless >= patience(state.domains) || !search.advance();
        if (!ended) {
            note();
        }
    }

    private void note() {
        double score = search.score();
        int moves = state.moves();
        if (moves >= scoreAt.length) {
            int known = scoreAt.length;
            scoreAt = Arrays.copyOf(scoreAt, 2 * moves + 32);
            Arrays.fill(scoreAt, known, scoreAt.length, Double.POSITIVE_INFINITY);
        }
        fruitless = score < lowest ? 0 : fruitless + 1;
        lowest = Math.min(lowest, score);
        if (score < scoreAt[moves]) {
            scoreAt[moves] = score;
            candidates.add(state, score);
        }
    }
}

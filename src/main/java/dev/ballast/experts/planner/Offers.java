package dev.ballast.experts.planner;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What moves can buy in one layer: the best rows found so far, by rising moves and falling score. */
final class Offers {
    /**
     * A row that a search passed through.
     *
     * @param score what the search lowers: the peak, or the expected peak of the next window
     * @param peak the peak on the newest loads
     */
    record Offer(int moves, double score, double peak, Layout layout, int mark) {
        double value(double price) {
            return score + price * moves;
        }

        int[] row() {
            return layout.rowAt(mark);
        }
    }

    private final List<Offer> offers = new ArrayList<>();
    private final @Nullable Layer newest;

    /** Give the newest loads if scores are not peaks on them. */
    Offers(@Nullable Layer newest) {
        this.newest = newest;
    }

    int size() {
        return offers.size();
    }

    Offer get(int index) {
        return offers.get(index);
    }

    /** The index of the offer with the lowest score when each move adds {@code price}. */
    int bestAt(double price) {
        int best = 0;
        double lowest = Double.POSITIVE_INFINITY;
        for (int index = 0; index < offers.size(); index++) {
            double value = offers.get(index).value(price);
            if (value < lowest) {
                lowest = value;
                best = index;
            }
        }
        return best;
    }

    /** Keeps the layout's present row, unless another has no more moves and no higher score. */
    void add(Layout layout, double score) {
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
        double peak = newest == null ? score : newest.peakOf(layout.expertAt);
        offers.add(at, new Offer(layout.moves(), score, peak, layout, layout.mark()));
    }
}

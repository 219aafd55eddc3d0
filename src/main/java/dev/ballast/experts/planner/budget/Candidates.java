package dev.ballast.experts.planner.budget;

import dev.ballast.experts.planner.layer.Row;
import java.util.ArrayList;
import java.util.List;

/** What moves can buy in one layer: the best rows found so far, by rising moves and falling score. */
public final class Candidates {
    /**
     * A row that a search passed through.
     *
     * @param score what the search lowers: the peak, the expected peak of the next window, or the cost of a step
     */
    public record Candidate(int moves, double score, Row state, int mark) {
        public double value(double price) {
            return score + price * moves;
        }

        public int[] row() {
            return state.rowAt(mark);
        }
    }

    private final List<Candidate> candidates = new ArrayList<>();

    public int size() {
        return candidates.size();
    }

    public Candidate get(int index) {
        return candidates.get(index);
    }

    /** The index of the candidate with the lowest score when each move adds {@code price}. */
    public int bestAt(double price) {
        int best = 0;
        double lowest = Double.POSITIVE_INFINITY;
        for (int index = 0; index < candidates.size(); index++) {
            double value = candidates.get(index).value(price);
            if (value < lowest) {
                lowest = value;
                best = index;
            }
        }
        return best;
    }

    /** For each candidate but the last, the later one that lowers its score most for each further move. */
    int[] bestSuccessors() {
        int[] successors = new int[candidates.size()];
        int last = candidates.size() - 1;
        successors[last] = last;
        for (int index = last - 1; index >= 0; index--) {
            Candidate from = candidates.get(index);
            int best = index + 1;
            while (best < last && isSteeper(from, candidates.get(successors[best]), candidates.get(best))) {
                best = successors[best];
            }
            successors[index] = best;
        }
        return successors;
    }

    private static boolean isSteeper(Candidate from, Candidate one, Candidate other) {
        return (from.score() - one.score()) * (other.moves() - from.moves())
                > (from.score() - other.score()) * (one.moves() - from.moves());
    }

    /** Keeps the state's present row, unless another has no more moves and no higher score. */
    public void add(Row state, double score) {
        int at = candidates.size();
        while (at > 0 && candidates.get(at - 1).moves() > state.moves()) {
            at--;
        }
        if (at > 0 && candidates.get(at - 1).score() <= score) {
            return;
        }
        while (at < candidates.size() && candidates.get(at).score() >= score) {
            candidates.remove(at);
        }
        Candidate added = new Candidate(state.moves(), score, state, state.mark());
        if (at > 0 && candidates.get(at - 1).moves() == state.moves()) {
            candidates.set(at - 1, added);
        } else {
            candidates.add(at, added);
        }
    }
}

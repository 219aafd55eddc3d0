package dev.ballast.experts.planner;

import dev.ballast.experts.planner.Candidates.Candidate;
import java.util.ArrayList;
import java.util.List;

/** Spends one budget of moves over all layers, always on the candidate that buys most for each move. */
final class BudgetAllocation {
    private static final int CURVE_POINTS = 64;

    private final Frontier[] frontiers;
    private final int[] chosen;
    private final int[] next;
    private final double[] rate;
    private final List<CurvePoint> curve = new ArrayList<>();
    private int left;
    private double marginalPrice;

    /** Buys nothing at or below {@code price} a move. Forced moves are counted against the budget first. */
    BudgetAllocation(Frontier[] frontiers, int budget, double price) {
        this.frontiers = frontiers;
        chosen = new int[frontiers.length];
        next = new int[frontiers.length];
        rate = new double[frontiers.length];
        double means = 0;
        double peaks = 0;
        int moves = 0;
        for (Frontier frontier : frontiers) {
            means += frontier.importance;
            peaks += frontier.importance * frontier.candidates.get(0).peak();
            moves += frontier.forcedMoves();
        }
        left = budget - moves;
        curve.add(new CurvePoint(moves, Placements.ratio(means, peaks)));
        MinHeap best = new MinHeap(frontiers.length);
        for (int layer = 0; layer < frontiers.length; layer++) {
            quote(best, layer, price);
        }
        marginalPrice = price;
        boolean limited = false;
        while (!best.isEmpty()) {
            int layer = best.removeTop();
            Candidate held = offer(layer);
            Candidate wanted = frontiers[layer].candidates.get(next[layer]);
            int cost = wanted.moves() - held.moves();
            if (!limited && cost >= left) {
                limited = true;
                marginalPrice = rate[layer];
            }
            if (cost <= left) {
                chosen[layer] = next[layer];
                left -= cost;
                moves += cost;
                peaks += frontiers[layer].importance * (wanted.peak() - held.peak());
                curve.add(new CurvePoint(moves, Placements.ratio(means, peaks)));
            }
            quote(best, layer, price);
        }
    }

    Candidate offer(int layer) {
        return frontiers[layer].candidates.get(chosen[layer]);
    }

    /** What the budget's last move bought, or the least price if some of the budget is left. */
    double marginalPrice() {
        return marginalPrice;
    }

    /** The first and last purchases and some between, closer together at the start, where the curve bends. */
    List<CurvePoint> curve() {
        if (curve.size() <= CURVE_POINTS) {
            return List.copyOf(curve);
        }
        List<CurvePoint> thinned = new ArrayList<>();
        for (int point = 0; point < CURVE_POINTS; point++) {
            double along = point / (CURVE_POINTS - 1.0);
            thinned.add(curve.get(point + (int) Math.round(along * along * (curve.size() - CURVE_POINTS))));
        }
        return List.copyOf(thinned);
    }

    private void quote(MinHeap best, int layer, double price) {
        Candidates candidates = frontiers[layer].candidates;
        Candidate held = offer(layer);
        rate[layer] = price;
        for (int index = chosen[layer] + 1; index < candidates.size(); index++) {
            int cost = candidates.get(index).moves() - held.moves();
            if (cost > left) {
                break;
            }
            double gain = frontiers[layer].importance
                    * (held.score() - candidates.get(index).score());
            if (gain > rate[layer] * cost) {
                rate[layer] = gain / cost;
                next[layer] = index;
            }
        }
        if (rate[layer] > price) {
            best.add(layer, -rate[layer]);
        }
    }
}

package dev.ballast.experts.planner.budget;

import dev.ballast.experts.planner.CurvePoint;
import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.budget.Candidates.Candidate;
import dev.ballast.experts.planner.layer.MinHeap;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** Spends one budget of moves over all layers, always on the candidate that buys most for each move. */
public final class BudgetAllocation {
    private static final int CURVE_POINTS = 64;

    private final Frontier[] frontiers;
    private final int[] chosen;
    private final int[][] successors;
    private final int[] next;
    private final double[] rate;
    private final List<Purchase> purchases = new ArrayList<>();
    private final Candidate[] offers;
    private int left;
    private double marginalPrice;

    private record Purchase(int layer, Candidate candidate) {}

    /** Buys nothing at or below {@code price} a move. Forced moves are counted against the budget first. */
    public BudgetAllocation(Frontier[] frontiers, int budget, double price) {
        this.frontiers = frontiers;
        chosen = new int[frontiers.length];
        offers = new Candidate[frontiers.length];
        Arrays.setAll(offers, layer -> frontiers[layer].candidates.get(0));
        successors = new int[frontiers.length][];
        Arrays.setAll(successors, layer -> frontiers[layer].candidates.bestSuccessors());
        next = new int[frontiers.length];
        rate = new double[frontiers.length];
        left = budget - SearchDepth.forcedMoves(frontiers);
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
                offers[layer] = wanted;
                purchases.add(new Purchase(layer, wanted));
            }
            quote(best, layer, price);
        }
    }

    public Candidate offer(int layer) {
        return offers[layer];
    }

    /** What the offers gain over each layer's first candidate, in the units of prices. */
    public double gain() {
        return IntStream.range(0, offers.length)
                .mapToDouble(layer -> frontiers[layer].worth
                        * (frontiers[layer].candidates.get(0).score() - offers[layer].score()))
                .sum();
    }

    /** What the budget's last move bought, or the least price if some of the budget is left. */
    double marginalPrice() {
        return marginalPrice;
    }

    /** The first and last purchases and some between, closer together at the start, where the curve bends. */
    public List<CurvePoint> curve() {
        int layers = frontiers.length;
        Candidate[] held = new Candidate[layers];
        Arrays.setAll(held, layer -> frontiers[layer].candidates.get(0));
        Candidate[] measured = new Candidate[layers];
        double[] peak = new double[layers];
        List<CurvePoint> curve = new ArrayList<>();
        int points = Math.min(CURVE_POINTS, purchases.size() + 1);
        int bought = 0;
        for (int point = 0; point < points; point++) {
            double along = point / (CURVE_POINTS - 1.0);
            for (; bought < point + Math.round(along * along * (purchases.size() + 1 - points)); bought++) {
                held[purchases.get(bought).layer()] = purchases.get(bought).candidate();
            }
            double means = 0;
            double peaks = 0;
            int moves = 0;
            for (int layer = 0; layer < layers; layer++) {
                if (measured[layer] == null || measured[layer].moves() != held[layer].moves()) {
                    measured[layer] = held[layer];
                    peak[layer] = frontiers[layer].peakOf(held[layer]);
                }
                means += frontiers[layer].importance;
                peaks += frontiers[layer].importance * peak[layer];
                moves += held[layer].moves();
            }
            curve.add(new CurvePoint(moves, Placements.ratio(means, peaks)));
        }
        return List.copyOf(curve);
    }

    private void quote(MinHeap best, int layer, double price) {
        Candidates candidates = frontiers[layer].candidates;
        Candidate held = offer(layer);
        rate[layer] = price;
        // Only when the best is beyond the budget must the nearer ones be compared.
        int steepest = successors[layer][chosen[layer]];
        boolean affordable = candidates.get(steepest).moves() - held.moves() <= left;
        for (int index = affordable ? steepest : chosen[layer] + 1; index <= steepest; index++) {
            int cost = candidates.get(index).moves() - held.moves();
            if (cost > left) {
                break;
            }
            double gain = frontiers[layer].worth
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

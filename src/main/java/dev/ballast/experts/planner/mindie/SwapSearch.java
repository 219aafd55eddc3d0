package dev.ballast.experts.planner.mindie;

import static dev.ballast.experts.planner.Placements.EMPTY;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Mode EX: a bounded number of swaps. MindIE-SD swaps only between the busiest rank and the idlest. This is a beam
 * search over the swaps of either with any rank, and it keeps only what is as good on both peak and gap.
 */
final class SwapSearch {
    /** MindIE-SD leaves a layer alone while its ranks differ by fewer tokens, in one rank's count. */
    private static final double LEAST_GAP = 100;

    private static final int BEAM = 8;

    /** The pairs of slots that one search may weigh. */
    private static final long EFFORT = 20_000_000;

    private final int maxSwaps;

    /** How much a load below the mean weighs against one above it, in each search: one seeks the gap, one the peak. */
    private static final double[] IDLENESS_WEIGHTS = {1, 0.1};

    private record Swap(Board from, int one, int other) {
        /** Steep, so that the extremes decide. */
        double unevenness(double mean, double idlenessWeight) {
            double shift = from.weight(one) - from.weight(other);
            double sum = 0;
            for (int rank = 0; rank < from.ranks; rank++) {
                double load = from.load(rank)
                        + (rank == other / from.width ? shift : 0)
                        - (rank == one / from.width ? shift : 0);
                double square = (load - mean) * (load - mean);
                sum += square * square * square * (load > mean ? 1 : idlenessWeight);
            }
            return sum;
        }
    }

    SwapSearch(int maxSwaps) {
        this.maxSwaps = maxSwaps;
    }

    LayerPlan plan(Board live) {
        Board start = filled(live);
        Board best = start.gap() < LEAST_GAP * live.ranks ? start : search(start);
        return isBetter(best, live) || !live.isComplete()
                ? new LayerPlan(best.row(), Math.max(0, best.balance() - live.balance()))
                : new LayerPlan(live.row(), 0);
    }

    /** MindIE-SD's rule: the swap that comes nearest to halving the gap between the busiest rank and the idlest. */
    Board greedy(Board start) {
        Board board = start.copy();
        for (int swaps = 0; swaps < Math.min(maxSwaps, board.slots()); swaps++) {
            Swap swap = evenest(board, board.busiest(), board.idlest());
            if (swap == null) {
                break;
            }
            board.swap(swap.one(), swap.other());
        }
        return board;
    }

    private Board search(Board start) {
        Board greedy = greedy(start);
        double rounding = start.rounding();
        Board best = greedy;
        long perStep = 2L * BEAM * IDLENESS_WEIGHTS.length * start.slots() * start.width;
        long steps = Math.min(maxSwaps, Math.max(1, EFFORT / perStep));
        for (double idlenessWeight : IDLENESS_WEIGHTS) {
            List<Board> beam = List.of(start);
            for (int swaps = 0; swaps < steps && !beam.isEmpty(); swaps++) {
                beam = step(beam, start.mean(), idlenessWeight);
                for (Board board : beam) {
                    if (board.gap() <= greedy.gap() + rounding && isBetter(board, best)) {
                        best = board;
                    }
                }
            }
        }
        return best;
    }

    /** The peak decides, and then the gap. */
    private static boolean isBetter(Board board, Board other) {
        double rounding = other.rounding();
        return board.peak() < other.peak() - rounding
                || (board.peak() <= other.peak() + rounding && board.gap() < other.gap() - rounding);
    }

    private static List<Board> step(List<Board> beam, double mean, double idlenessWeight) {
        List<Swap> swaps = new ArrayList<>();
        for (Board board : beam) {
            int busiest = board.busiest();
            int idlest = board.idlest();
            for (int rank = 0; rank < board.ranks; rank++) {
                Stream.of(evenest(board, busiest, rank), rank == busiest ? null : evenest(board, rank, idlest))
                        .filter(Objects::nonNull)
                        .forEach(swaps::add);
            }
        }
        double[] unevenness = swaps.stream()
                .mapToDouble(swap -> swap.unevenness(mean, idlenessWeight))
                .toArray();
        List<Swap> evenestFirst = IntStream.range(0, swaps.size())
                .boxed()
                .sorted(Comparator.comparingDouble(at -> unevenness[at]))
                .map(swaps::get)
                .toList();
        List<Board> next = new ArrayList<>();
        for (int at = 0; at < swaps.size() && next.size() < BEAM; at++) {
            Swap swap = evenestFirst.get(at);
            Board board = swap.from().copy();
            board.swap(swap.one(), swap.other());
            // The same swaps in another order would crowd the others out.
            if (next.stream().noneMatch(kept -> Arrays.equals(kept.row(), board.row()))) {
                next.add(board);
            }
        }
        return next;
    }

    /** The swap that brings two ranks nearest to each other, or null if none brings them nearer. */
    private static @Nullable Swap evenest(Board board, int heavier, int lighter) {
        double gap = board.load(heavier) - board.load(lighter);
        double least = gap - board.rounding();
        int bestOne = -1;
        int bestOther = -1;
        for (int one = heavier * board.width; one < (heavier + 1) * board.width; one++) {
            for (int other = lighter * board.width; other < (lighter + 1) * board.width; other++) {
                double left = Math.abs(gap - 2 * (board.weight(one) - board.weight(other)));
                if (left < least && board.canSwap(one, other)) {
                    least = left;
                    bestOne = one;
                    bestOther = other;
                }
            }
        }
        return bestOne < 0 ? null : new Swap(board, bestOne, bestOther);
    }

    /** Brings back lost experts and fills the spare slots, which MindIE-SD fills at random. Neither counts as a swap. */
    static Board filled(Board live) {
        Board board = live.copy();
        for (int expert = 0; expert < board.demand.length; expert++) {
            if (board.copies(expert) == 0) {
                board.put(cheapestSlot(board), expert);
            }
        }
        for (int slot = cheapestSlot(board); slot >= 0 && board.at(slot) == EMPTY; slot = cheapestSlot(board)) {
            board.put(slot, bestCopy(board, slot / board.width));
        }
        return board;
    }

    /** An empty slot on the idlest rank that has one, or else a spare copy's slot, or else -1. */
    private static int cheapestSlot(Board board) {
        return IntStream.range(0, board.slots())
                .filter(slot -> board.at(slot) == EMPTY || board.copies(board.at(slot)) > 1)
                .boxed()
                .min(Comparator.<Integer, Boolean>comparing(slot -> board.at(slot) != EMPTY)
                        .thenComparingDouble(slot -> board.load(slot / board.width)))
                .orElse(-1);
    }

    /** The expert whose next copy, on this rank, most lowers the sum of the squared loads. */
    private static int bestCopy(Board board, int rank) {
        double[] onHolders = new double[board.demand.length];
        for (int slot = 0; slot < board.slots(); slot++) {
            if (board.at(slot) != EMPTY) {
                onHolders[board.at(slot)] += board.load(slot / board.width);
            }
        }
        int best = EMPTY;
        double least = Double.POSITIVE_INFINITY;
        for (int expert = 0; expert < onHolders.length; expert++) {
            double share = (double) board.demand[expert] / (board.copies(expert) + 1);
            double relief = share / board.copies(expert);
            double rise = share * (2 * board.load(rank) + share) + relief * (share - 2 * onHolders[expert]);
            if (rise < least && !board.holds(rank, expert)) {
                least = rise;
                best = expert;
            }
        }
        return best;
    }
}

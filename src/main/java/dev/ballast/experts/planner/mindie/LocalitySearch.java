package dev.ballast.experts.planner.mindie;

import static dev.ballast.experts.planner.Placements.EMPTY;

/** Mode A2A: more tokens served on the rank that routed them than MindIE-SD's rule gives, at no higher a peak load. */
final class LocalitySearch {
    /** In MindIE-SD a local token costs 1 and a remote one 10. */
    private static final double REMOTE_SURCHARGE = 9;

    private static final int SWEEPS = 12;

    private final long[][] traffic;

    LocalitySearch(long[][] traffic) {
        this.traffic = traffic;
    }

    LayerPlan plan(Board live) {
        Board board = greedy(live);
        double floor = local(board);
        double ceiling = board.peak();
        boolean improved = true;
        for (int sweep = 0; improved && sweep < SWEEPS; sweep++) {
            improved = swapHomeward(board, ceiling);
            improved |= reassignSpares(board, ceiling);
        }
        // Half of what the search won is spent on balance, as are all the swaps that cost no local token.
        level(board, (local(board) - floor) / 2);

        double tokens = Math.max(1, live.mean() * live.ranks);
        double nearer = (local(board) - local(live)) / tokens;
        double faster = 1 - cost(board) / Math.max(Double.MIN_NORMAL, cost(live));
        boolean keep = live.isComplete() && nearer <= 0 && cost(board) >= cost(live) - live.rounding();
        return keep ? new LayerPlan(live.row(), 0) : new LayerPlan(board.row(), Math.max(nearer, faster));
    }

    /** MindIE-SD's rule: each spare slot takes the expert that its rank lacks and sends most to. */
    Board greedy(Board live) {
        Board board = live.dealt();
        for (int slot = 0; slot < board.slots(); slot++) {
            if (board.at(slot) == EMPTY) {
                board.put(slot, mostWanted(board, slot / board.width));
            }
        }
        return board;
    }

    /** The tokens that need not travel. */
    double local(Board board) {
        double local = 0;
        for (int slot = 0; slot < board.slots(); slot++) {
            local += sent(slot / board.width, board.at(slot));
        }
        return local;
    }

    /** A pass's time: the busiest rank's work, and the mean rank's sending. */
    private double cost(Board board) {
        return board.peak() + REMOTE_SURCHARGE * (board.mean() - local(board) / board.ranks);
    }

    private long sent(int rank, int expert) {
        return expert == EMPTY ? 0 : traffic[rank][expert];
    }

    private int mostWanted(Board board, int rank) {
        int best = EMPTY;
        for (int expert = 0; expert < traffic[rank].length; expert++) {
            if (traffic[rank][expert] > sent(rank, best) && !board.holds(rank, expert)) {
                best = expert;
            }
        }
        return best;
    }

    private long localGain(Board board, int one, int other) {
        int rank = one / board.width;
        int peer = other / board.width;
        return sent(rank, board.at(other))
                - sent(rank, board.at(one))
                + sent(peer, board.at(one))
                - sent(peer, board.at(other));
    }

    /** The higher of the two ranks' loads after a swap. */
    private static double pairPeak(Board board, int one, int other) {
        double shift = board.weight(one) - board.weight(other);
        return Math.max(board.load(one / board.width) - shift, board.load(other / board.width) + shift);
    }

    private boolean swapHomeward(Board board, double ceiling) {
        boolean improved = false;
        for (int one = 0; one < board.slots(); one++) {
            int best = -1;
            long bestGain = 0;
            for (int other = 0; other < board.slots(); other++) {
                long gain = localGain(board, one, other);
                if (gain > bestGain && board.canSwap(one, other) && pairPeak(board, one, other) <= ceiling) {
                    best = other;
                    bestGain = gain;
                }
            }
            if (best >= 0) {
                board.swap(one, best);
                improved = true;
            }
        }
        return improved;
    }

    private boolean reassignSpares(Board board, double ceiling) {
        boolean improved = false;
        for (int slot = 0; slot < board.slots(); slot++) {
            int present = board.at(slot);
            if (present != EMPTY && board.copies(present) == 1) {
                continue;
            }
            int rank = slot / board.width;
            int wanted = mostWanted(board, rank);
            if (sent(rank, wanted) > sent(rank, present)) {
                board.put(slot, wanted);
                if (board.peak() > ceiling) {
                    board.put(slot, present);
                } else {
                    improved = true;
                }
            }
        }
        return improved;
    }

    /** Lightens the busiest rank, by the swaps that save most time, until none does or the local tokens to spend are gone. */
    private void level(Board board, double allowance) {
        double left = allowance;
        for (int step = 0; step < board.slots(); step++) {
            int first = board.busiest() * board.width;
            double peak = board.peak();
            int bestOne = -1;
            int bestOther = -1;
            double bestSaving = board.rounding();
            for (int one = first; one < first + board.width; one++) {
                for (int other = 0; other < board.slots(); other++) {
                    double relief = peak - pairPeak(board, one, other);
                    long gain = localGain(board, one, other);
                    double saving = relief + REMOTE_SURCHARGE * (double) gain / board.ranks;
                    if (relief > 0 && saving > bestSaving && left + (double) gain >= 0 && board.canSwap(one, other)) {
                        bestOne = one;
                        bestOther = other;
                        bestSaving = saving;
                    }
                }
            }
            if (bestOne < 0) {
                return;
            }
            left += (double) localGain(board, bestOne, bestOther);
            board.swap(bestOne, bestOther);
        }
    }
}

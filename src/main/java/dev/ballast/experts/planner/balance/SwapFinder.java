package dev.ballast.experts.planner.balance;

import dev.ballast.experts.planner.Shape;
import dev.ballast.experts.planner.layer.RankDomains;
import dev.ballast.experts.planner.layer.Row;

/**
 * Finds the best swap for the heaviest rank, and is where most of a plan's time goes.
 *
 * <p>Passing a load d between ranks that are g apart lowers the sum of their cubes by a multiple of d (g - d) (w - g),
 * where w depends on the heavier rank alone. That ranks swaps nearly as penalty does, and it bounds what a pair can gain
 * before it is looked at. Swaps that add fewer moves are tried first, as they usually rule out most of the others.
 */
final class SwapFinder {
    /** A swap is only looked at if it beats the best so far by this factor. That spares most looks, and costs little. */
    private static final double MARGIN = 1.1;
    /** A first pass looks only for swaps with this part of the last change's yield, and seldom needs a second. */
    private static final double EXPECTED_YIELD = 0.7;
    /** Less than any real gain, but clear of subnormal numbers, which some processors are slow with. */
    private static final double NO_GAIN = 1e-100;
    /** These low bits of an int hold any slot's number. */
    private static final int SLOT_BITS = Integer.highestOneBit(2 * Shape.MAX_SLOTS - 1) - 1;

    private final Search search;
    private final LoadedRow state;
    private final RankDomains domains;
    /** By the moves that a swap adds, the gain that it needs to be worth a closer look. */
    private final double[] toBeat = new double[3];

    private int focus;
    private double high;
    private double gap;
    private double width;
    /** The fewest moves that the swaps now being tried can add. */
    private int leastMoves;
    /** To beat the best, they must pass a load that is within this of half the gap. */
    private double radius;
    /** The last change's gain for each move, as a part of what its gap allowed. */
    private double lastYield;

    private double bestRate;
    private int bestSlot;
    private int bestOther;

    SwapFinder(Search search) {
        this.search = search;
        state = search.state;
        domains = search.domains;
    }

    void offerBest(int heaviest, double widestGap, int stride) {
        focus = heaviest;
        high = state.load[focus];
        gap = widestGap;
        width = 2 * Math.max(gap, search.weights.reach() * (high - search.meanAround(focus)));
        bestSlot = Row.NONE;
        int offset = search.offset(stride);
        double most = gain(gap / 2, gap);
        // A swap of two moves yields a half at most, and cheaper ones are not always to be had.
        double expected = EXPECTED_YIELD * Math.min(0.5, lastYield) * most;
        if (expected > NO_GAIN) {
            tryAll(expected, offset, stride);
        }
        if (bestSlot == Row.NONE) {
            tryAll(NO_GAIN, offset, stride);
        }
        lastYield = bestSlot == Row.NONE ? 0 : bestRate / most;
        if (bestSlot != Row.NONE) {
            int partner = domains.rankOfSlot[bestOther];
            double low = state.load[partner];
            double passed = state.share[bestSlot] - state.share[bestOther];
            double gain = search.penalty(high)
                    - search.penalty(high - passed)
                    + search.penalty(low)
                    - search.penalty(low + passed);
            search.offerSwap(bestSlot, bestOther, gain / cost(bestSlot, bestOther) / search.weights.swapCost());
        }
    }

    private void tryAll(double bar, int offset, int stride) {
        leastMoves = state.moves() > 0 ? 0 : 2;
        raiseBar(bar);
        if (state.moves() > 0) {
            tryOwnSlots(0, offset, stride);
            if (gain(gap / 2, gap) > toBeat[1]) {
                tryRefilledPartners(offset, stride);
            }
            leastMoves = 2;
            raiseBar(bestRate);
        }
        tryOwnSlots(1, offset, stride);
    }

    private void tryOwnSlots(int refillCost, int offset, int stride) {
        for (int slot = focus * domains.size; slot < (focus + 1) * domains.size && radius > 0; slot++) {
            if (state.refillCost[slot] == refillCost) {
                tryNeighbours(slot, offset, stride);
            }
        }
    }

    /** Tries the slots that are just enough lighter than this one. */
    private void tryNeighbours(int slot, int offset, int stride) {
        double own = state.share[slot];
        int[] slotAt = state.byShare.slotAt;
        double[] shareAt = state.byShare.shareAt;
        int first = domains.firstSlotOf(domains.domainOf[focus]);
        int start = state.byShare.positionOf[slot] - 1 - offset;
        int leap = ShareOrder.LEAP / 2 * stride;
        int at = start;
        while (at - leap >= first && shareAt[at - leap] > own - gap / 2 + radius) {
            at -= leap;
        }
        int ownCost = state.refillCost[slot];
        for (; at >= first && shareAt[at] > own - gap / 2 - radius; at -= stride) {
            int other = slotAt[at];
            double gain = gain(own - shareAt[at], high - state.load[domains.rankOfSlot[other]]);
            if (gain > toBeat[ownCost + state.refillCost[other]]) {
                consider(slot, other, gain);
            }
        }
        search.work += 8 + (stride == 1 ? start - at : (start - at) / stride);
    }

    private void tryRefilledPartners(int offset, int stride) {
        int first = focus * domains.size;
        for (int index = offset; index < state.moves(); index += stride) {
            int other = state.refilled.get(index);
            int partner = domains.rankOfSlot[other];
            double apart = high - state.load[partner];
            if (gain(apart / 2, apart) > toBeat[1] && domains.domainOf[partner] == domains.domainOf[focus]) {
                int slot = nearest(first, state.share[other] + apart / 2);
                double gain = gain(state.share[slot] - state.share[other], apart);
                if (gain > toBeat[1]) {
                    consider(slot, other, gain);
                }
                search.work += domains.size;
            }
        }
        search.work += state.moves() / stride;
    }

    /** The focus's slot with nearly this share. A float's bits rank as it does, and a minimum of ints needs no branch. */
    private int nearest(int first, double wanted) {
        int best = Integer.MAX_VALUE;
        for (int slot = first; slot < first + domains.size; slot++) {
            int distance = Float.floatToRawIntBits((float) Math.abs(state.share[slot] - wanted));
            best = Math.min(best, (distance & ~SLOT_BITS) | slot);
        }
        return best & SLOT_BITS;
    }

    private double gain(double passed, double apart) {
        return passed * (apart - passed) * (width - apart);
    }

    private void consider(int slot, int other, double gain) {
        double rate = gain / cost(slot, other);
        if (rate > bestRate && state.swapReshares(slot, other)) {
            search.offerSwap(slot, other, Double.POSITIVE_INFINITY);
        } else if (rate > bestRate && search.allowsSwap(slot, other)) {
            bestSlot = slot;
            bestOther = other;
            raiseBar(rate);
        }
    }

    private void raiseBar(double rate) {
        bestRate = rate;
        for (int moves = 0; moves < toBeat.length; moves++) {
            toBeat[moves] = MARGIN * rate * search.cost(moves, false);
        }
        double room = gap * gap / 4 - toBeat[leastMoves] / (width - gap);
        radius = room > 0 ? Math.sqrt(room) : 0;
    }

    private double cost(int slot, int other) {
        int moves = state.refillCost[slot] + state.refillCost[other];
        return search.cost(moves, search.acrossNodes(focus, domains.rankOfSlot[other]));
    }
}

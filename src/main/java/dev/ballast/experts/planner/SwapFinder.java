package dev.ballast.experts.planner;

/**
 * Finds the best swap for the heaviest rank, and is where most of a plan's time goes.
 *
 * <p>Passing a load d between ranks that are g apart lowers the sum of their cubes by a multiple of d (g - d) (w - g),
 * where w depends on the heavier rank alone. That ranks swaps nearly as strain does, and it bounds what a pair can gain
 * before it is looked at. Swaps that add fewer moves are tried first, as they usually rule out most of the others.
 */
final class SwapFinder {

    private final Search search;
    private final SearchState state;
    private final RankDomains domains;
    /** By the moves that a swap adds, the gain that it needs to be worth a closer look. */
    private final double[] toBeat = new double[3];

    private int focus;
    private double high;
    private double gap;
    private double width;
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
        width = 2 * Math.max(gap, search.temper.reach() * (high - search.meanAround(focus)));
        bestSlot = Search.NONE;
        raiseBar(Double.MIN_NORMAL);
        int first = focus * domains.size;
        int offset = search.offset(stride);
        if (state.moves() > 0) {
            for (int slot = first; slot < first + domains.size; slot++) {
                if (state.refillCost[slot] == 0) {
                    tryNeighbours(slot, 0, offset, stride);
                }
            }
            tryRefilledPartners(offset, stride);
        }
        for (int slot = first; slot < first + domains.size; slot++) {
            if (state.refillCost[slot] == 1) {
                tryNeighbours(slot, 2, offset, stride);
            }
        }
        if (bestSlot != Search.NONE) {
            int partner = domains.rankOfSlot[bestOther];
            double low = state.load[partner];
            double passed = state.share[bestSlot] - state.share[bestOther];
            double gain = search.strain(high)
                    - search.strain(high - passed)
                    + search.strain(low)
                    - search.strain(low + passed);
            search.offerSwap(bestSlot, bestOther, gain / cost(bestSlot, bestOther) / search.temper.swapCost());
        }
    }

    /** Tries the slots that are just enough lighter than this one, for swaps of at least so many moves. */
    private void tryNeighbours(int slot, int leastMoves, int offset, int stride) {
        double room = gap * gap / 4 - toBeat[leastMoves] / (width - gap);
        if (!(room > 0)) {
            return;
        }
        double own = state.share[slot];
        double heaviest = own - gap / 2 + Math.sqrt(room);
        double lightest = own - gap / 2 - Math.sqrt(room);
        int[] slotAt = state.byShare.slotAt;
        double[] shareAt = state.byShare.shareAt;
        int first = domains.firstSlotOf(domains.domainOf[focus]);
        int start = state.byShare.positionOf[slot] - 1 - offset;
        int at = start;
        while (at >= first && shareAt[at] > heaviest) {
            at -= stride;
        }
        int ownCost = state.refillCost[slot];
        for (; at >= first && shareAt[at] > lightest; at -= stride) {
            int other = slotAt[at];
            double apart = high - state.load[domains.rankOfSlot[other]];
            double passed = own - shareAt[at];
            double gain = passed * (apart - passed) * (width - apart);
            if (gain > toBeat[ownCost + state.refillCost[other]]) {
                consider(slot, other, gain);
            }
        }
        search.work += 8 + (stride == 1 ? start - at : (start - at) / stride);
    }

    private void tryRefilledPartners(int offset, int stride) {
        int first = focus * domains.size;
        for (int index = offset; index < state.moves(); index += stride) {
            int other = state.refilledSlots[index];
            int partner = domains.rankOfSlot[other];
            double apart = high - state.load[partner];
            if (apart * apart / 4 * (width - apart) > toBeat[1]
                    && domains.domainOf[partner] == domains.domainOf[focus]) {
                for (int slot = first; slot < first + domains.size; slot++) {
                    double passed = state.share[slot] - state.share[other];
                    double gain = passed * (apart - passed) * (width - apart);
                    if (gain > toBeat[1]) {
                        consider(slot, other, gain);
                    }
                }
                search.work += domains.size;
            }
        }
        search.work += state.moves() / stride;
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
            toBeat[moves] = rate * search.cost(moves, false);
        }
    }

    private double cost(int slot, int other) {
        int moves = state.refillCost[slot] + state.refillCost[other];
        return search.cost(moves, search.acrossNodes(focus, domains.rankOfSlot[other]));
    }
}

package dev.ballast.experts.planner;

import java.util.SplittableRandom;

/** Lowers the peak of one known window. Where no step gains, it tries one that loses and then repairs the damage. */
final class PeakSearch extends Search {
    private static final double WORK_PER_SLOT = 2000;
    private static final double LEAST_WORK = 150_000;
    private static final int REPAIR_STEPS = 8;
    private static final int KICK_SAMPLES = 8;
    private static final double SLACK = 0.04;
    private static final double EAGER = 4;
    private static final double EAGER2 = 1;
    private static final double ROUNDING = 1e-9;

    private final double goodEnough;
    private final long workLimit;
    private final SplittableRandom random = new SplittableRandom(0);
    /** By the moves that a swap adds: how far it may be from evening out two ranks and still beat the best. */
    private final double[] radius = new double[3];

    private long kickWork;

    /** No placement has a peak below {@code floor}. */
    PeakSearch(Layout layout, double floor) {
        super(layout, layout.load);
        goodEnough = goodEnough(floor, topology.size);
        workLimit = (long) Math.max(LEAST_WORK, WORK_PER_SLOT * topology.slots);
    }

    /** Near enough to the floor to stop. Larger ranks come closer for the same effort. */
    static double goodEnough(double floor, int slotsPerRank) {
        return floor * (1 + Math.max(1e-5, Math.min(5e-4, SLACK / slotsPerRank / slotsPerRank)));
    }

    @Override
    boolean advance() {
        if (layout.peak() <= goodEnough || work > 30 * workLimit) {
            return false;
        }
        if (relieveHeaviest(false)) {
            return true;
        }
        while (kickWork < workLimit) {
            long before = work;
            boolean lowered = kickAndRepair();
            kickWork += work - before;
            if (lowered) {
                return true;
            }
        }
        return false;
    }

    @Override
    boolean advanceForFree() {
        return layout.peak() > goodEnough && work < 10 * workLimit && relieveHeaviest(true);
    }

    @Override
    double score() {
        return layout.peak();
    }

    @Override
    double levelIf(int rank, int expert, double from, double to, int other, double otherFrom, double otherTo) {
        return level[rank] + layout.weight[expert] * (to - from) + layout.weight[other] * (otherTo - otherFrom);
    }

    @Override
    boolean offerSwaps(int focus, int partner) {
        double high = level[focus];
        double low = level[partner];
        double half = (high - low) / 2;
        double before = strain(high) + strain(low);
        double most = before - 2 * strain(low + half);
        int ownCost = layout.refilled[focus] > 0 ? 0 : 1;
        double cheapest = layout.countsMoves() ? EAGER2 * cost(ownCost, false) : EAGER;
        if (half <= 0 || most <= bestRate * cheapest) {
            return false;
        }
        boolean across = acrossNodes(focus, partner);
        int leastMoves = ownCost + (layout.refilled[partner] > 0 ? 0 : 1);
        if (most <= bestRate * cost(leastMoves, across)) {
            return true;
        }
        for (int moves = leastMoves; moves < radius.length; moves++) {
            // The gain falls off about as a parabola on both sides of the even split.
            radius[moves] = half * Math.sqrt(Math.max(0, 1 - bestRate * cost(moves, across) / most));
        }
        int size = topology.size;
        double[] share = layout.share;
        int[] refillCost = layout.refillCost;
        int first = partner * size;
        int partnerCost = leastMoves - ownCost;
        for (int slot = focus * size; slot < (focus + 1) * size; slot += stride) {
            double ideal = share[slot] - half;
            double widest = radius[refillCost[slot] + partnerCost];
            if (widest <= 0) {
                continue;
            }
            for (int other = first; other < first + size; other++) {
                double miss = Math.abs(share[other] - ideal);
                if (miss < widest) {
                    int moves = refillCost[slot] + refillCost[other];
                    if (miss < radius[moves]) {
                        double gain = before - strain(low + half + miss) - strain(low + half - miss);
                        if (offerSwap(slot, other, gain / cost(moves, across))) {
                            for (int dearer = moves; dearer < radius.length; dearer++) {
                                radius[dearer] = miss < radius[dearer] ? miss : radius[dearer];
                            }
                            widest = radius[refillCost[slot] + partnerCost];
                        }
                    }
                }
            }
        }
        work += 16 + size * size / stride;
        return true;
    }

    private boolean relieveHeaviest(boolean withoutMoves) {
        work += 32 + topology.ranks;
        measureFrom(layout.heaviest());
        return relieve(layout.heaviest(), withoutMoves);
    }

    private boolean kickAndRepair() {
        int mark = layout.mark();
        double goal = layout.peak() - ROUNDING;
        work += 32;
        frozen = random.nextBoolean() ? kickCopies() : kickSwap();
        int steps = 0;
        while (frozen >= 0 && layout.peak() > goal && steps < REPAIR_STEPS && relieveHeaviest(false)) {
            steps++;
        }
        frozen = -1;
        if (layout.peak() > goal) {
            layout.undoTo(mark);
            return false;
        }
        return true;
    }

    /** Passes the heaviest rank's excess to another, which may have a way out that it lacks. */
    private int kickSwap() {
        int top = layout.heaviest();
        int bestSlot = -1;
        int bestOther = -1;
        double lowest = Double.POSITIVE_INFINITY;
        for (int sample = 0; sample < KICK_SAMPLES; sample++) {
            int slot = slotOf(top);
            int other = slotAround(top);
            double passed = layout.share[slot] - layout.share[other];
            double reached = level[topology.rankOfSlot[other]] + passed;
            if (passed > 0 && reached < lowest && layout.canSwap(slot, other)) {
                lowest = reached;
                bestSlot = slot;
                bestOther = other;
            }
        }
        if (bestSlot >= 0) {
            layout.swap(bestSlot, bestOther);
        }
        return bestSlot;
    }

    /** Changes which experts have spare copies. The greedy choice is often not the one that packs best. */
    private int kickCopies() {
        int top = layout.heaviest();
        int expert = layout.expertAt[random.nextBoolean() ? slotOf(top) : slotAround(top)];
        int bestSlot = -1;
        double lightest = Double.POSITIVE_INFINITY;
        for (int sample = 0; sample < KICK_SAMPLES; sample++) {
            int slot = slotAround(top);
            int evicted = layout.expertAt[slot];
            double remaining = layout.weight[evicted] * topology.fraction[layout.copies[evicted] - 1];
            if (layout.copies[evicted] > 1
                    && remaining < lightest
                    && !layout.holds(topology.rankOfSlot[slot], expert)) {
                lightest = remaining;
                bestSlot = slot;
            }
        }
        if (lightest >= layout.peak()) {
            return -1;
        }
        layout.reassign(bestSlot, expert);
        return bestSlot;
    }

    private int slotOf(int rank) {
        return rank * topology.size + random.nextInt(topology.size);
    }

    private int slotAround(int rank) {
        int domain = topology.domainOf[rank];
        return topology.domainStart[domain] * topology.size + random.nextInt(topology.ranksIn(domain) * topology.size);
    }
}

package dev.ballast.experts.planner;

/** Lowers the peak of one known window. Where no step gains, it tries one that loses and then repairs the damage. */
final class PeakSearch extends Search {
    /** The candidates that kicks may look at in a layer. Small layers get more for their size, as they are harder. */
    private static final long WORK_PER_SLOT = 1200;

    private static final long LEAST_WORK = 150_000;
    private static final int REPAIR_STEPS = 8;
    private static final int KICK_SAMPLES = 8;
    private static final double ROUNDING = 1e-9;

    private final SwapFinder swaps = new SwapFinder(this);
    private final double goodEnough;
    private final long workLimit;
    private long kickWork;

    /** No placement has a peak below {@code floor}. */
    PeakSearch(Layout layout, double floor, Temper temper) {
        super(layout, layout.load, temper);
        goodEnough = goodEnough(floor, topology.size);
        workLimit = Math.max(LEAST_WORK, WORK_PER_SLOT * topology.slots);
    }

    /** Near enough to the floor to stop. Larger ranks come closer for the same effort. */
    static double goodEnough(double floor, int slotsPerRank) {
        return floor * (1 + Math.max(1e-5, Math.min(5e-4, 0.04 / slotsPerRank / slotsPerRank)));
    }

    @Override
    boolean advance() {
        if (layout.peak() <= goodEnough || work > 30 * workLimit) {
            return false;
        }
        if (relieveHeaviest(false)) {
            return true;
        }
        // An erratic search is one of many tries, which share the time of one.
        while (kickWork < (temper.whim() == 0 ? workLimit : workLimit / 32)) {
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
    void offerSwaps(int focus, double gap, int stride) {
        swaps.offerBest(focus, gap, stride);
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
        while (frozen != NONE && layout.peak() > goal && steps < REPAIR_STEPS && relieveHeaviest(false)) {
            steps++;
        }
        frozen = NONE;
        if (layout.peak() > goal) {
            layout.undoTo(mark);
            return false;
        }
        return true;
    }

    /** Passes the heaviest rank's excess to another, which may have a way out that it lacks. */
    private int kickSwap() {
        int top = layout.heaviest();
        int bestSlot = NONE;
        int bestOther = NONE;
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
        if (bestSlot != NONE) {
            layout.swap(bestSlot, bestOther);
        }
        return bestSlot;
    }

    /** Changes which experts have spare copies. The greedy choice is often not the one that packs best. */
    private int kickCopies() {
        int top = layout.heaviest();
        int expert = layout.expertAt[random.nextBoolean() ? slotOf(top) : slotAround(top)];
        int bestSlot = NONE;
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
            return NONE;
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

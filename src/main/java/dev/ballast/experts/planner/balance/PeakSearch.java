package dev.ballast.experts.planner.balance;

import dev.ballast.experts.planner.layer.Row;

/** Lowers the peak of one known window. Where no change gains, it tries one that loses and then repairs the damage. */
public final class PeakSearch extends Search {
    /** The candidates that kicks may look at in a layer. Small layers get more for their size, as they are harder. */
    private static final long WORK_PER_SLOT = 1200;

    private static final long LEAST_WORK = 150_000;
    private static final int REPAIR_CHANGES = 8;
    private static final int KICK_SAMPLES = 8;
    private static final double ROUNDING = 1e-9;

    private final SwapFinder swaps = new SwapFinder(this);
    private final double goodEnough;
    private final long workLimit;
    private long kickWork;

    /** No placement has a peak below {@code floor}. */
    public PeakSearch(LoadedRow state, double floor, ChangeWeights weights) {
        super(state, state.load, weights);
        goodEnough = goodEnough(floor, domains.size);
        workLimit = Math.max(LEAST_WORK, WORK_PER_SLOT * domains.slots);
    }

    /** Near enough to the floor to stop. Larger ranks come closer for the same effort. */
    public static double goodEnough(double floor, int slotsPerRank) {
        return floor * (1 + Math.max(1e-5, Math.min(5e-4, 0.04 / slotsPerRank / slotsPerRank)));
    }

    @Override
    public boolean advance() {
        if (state.peak() <= goodEnough || work > 10 * workLimit + 20 * LEAST_WORK) {
            return false;
        }
        if (relieveHeaviest(false)) {
            return true;
        }
        // An erratic search is one of many tries, which share the time of one.
        while (kickWork < (weights.jitter() == 0 ? workLimit : workLimit / 32)) {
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
    public boolean advanceForFree() {
        return state.peak() > goodEnough && work < 10 * workLimit && relieveHeaviest(true);
    }

    @Override
    public double score() {
        return state.peak();
    }

    /** Against a known load, reassignments pay mostly at the start. An erratic search is there to be thorough. */
    @Override
    boolean skipsReassignments() {
        return weights.jitter() == 0;
    }

    @Override
    double levelIf(int rank, int expert, double from, double to, int other, double otherFrom, double otherTo) {
        return level[rank] + state.weight[expert] * (to - from) + state.weight[other] * (otherTo - otherFrom);
    }

    @Override
    void offerSwaps(int focus, double gap, int stride) {
        swaps.offerBest(focus, gap, stride);
    }

    private boolean relieveHeaviest(boolean withoutMoves) {
        work += 32 + domains.ranks;
        measureFrom(state.heaviest());
        return relieve(state.heaviest(), withoutMoves);
    }

    private boolean kickAndRepair() {
        int mark = state.mark();
        double goal = state.peak() - ROUNDING;
        work += 32;
        frozen = random.nextBoolean() ? kickCopies() : kickSwap();
        int changes = 0;
        while (frozen != Row.NONE && state.peak() > goal && changes < REPAIR_CHANGES && relieveHeaviest(false)) {
            changes++;
        }
        frozen = Row.NONE;
        if (state.peak() > goal) {
            state.undoTo(mark);
            return false;
        }
        return true;
    }

    /** Passes the heaviest rank's excess to another, which may have a way out that it lacks. */
    private int kickSwap() {
        int top = state.heaviest();
        int bestSlot = Row.NONE;
        int bestOther = Row.NONE;
        double lowest = Double.POSITIVE_INFINITY;
        for (int sample = 0; sample < KICK_SAMPLES; sample++) {
            int slot = slotOf(top);
            int other = slotAround(top);
            double passed = state.share[slot] - state.share[other];
            double reached = level[domains.rankOfSlot[other]] + passed;
            if (passed > 0 && reached < lowest && state.canSwap(slot, other)) {
                lowest = reached;
                bestSlot = slot;
                bestOther = other;
            }
        }
        if (bestSlot != Row.NONE) {
            state.swap(bestSlot, bestOther);
        }
        return bestSlot;
    }

    /** Changes which experts have spare copies. The greedy choice is often not the one that packs best. */
    private int kickCopies() {
        int top = state.heaviest();
        int expert = state.expertAt[random.nextBoolean() ? slotOf(top) : slotAround(top)];
        int bestSlot = Row.NONE;
        double lightest = Double.POSITIVE_INFINITY;
        for (int sample = 0; sample < KICK_SAMPLES; sample++) {
            int slot = slotAround(top);
            int evicted = state.expertAt[slot];
            double remaining = state.weight[evicted] * domains.fraction[state.copies[evicted] - 1];
            if (state.copies[evicted] > 1 && remaining < lightest && !state.holds(domains.rankOfSlot[slot], expert)) {
                lightest = remaining;
                bestSlot = slot;
            }
        }
        if (lightest >= state.peak()) {
            return Row.NONE;
        }
        state.reassign(bestSlot, expert);
        return bestSlot;
    }

    private int slotOf(int rank) {
        return rank * domains.size + random.nextInt(domains.size);
    }

    private int slotAround(int rank) {
        int domain = domains.domainOf[rank];
        return domains.domainStart[domain] * domains.size + random.nextInt(domains.ranksIn(domain) * domains.size);
    }
}

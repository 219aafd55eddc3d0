package dev.ballast.experts.planner;

import java.util.SplittableRandom;

/**
 * Local search on one layer. A step relieves a high rank, by swapping one of its experts or by giving a spare copy's
 * slot to another expert, and is chosen for its gain per move. Gain is the fall in total strain, a steep and smooth
 * stand-in for the peak, which unlike the peak also rewards relieving the second highest rank.
 */
abstract class Search {
    static final int NONE = -1;

    /** What a step that adds no move is taken to cost, so that tiny free gains do not crowd out real ones. */
    private static final double FREE_STEP = 0.2;

    /** What a move between nodes costs beside one within a node. */
    private static final double CROSS_NODE = 1.3;
    /** A larger domain is sampled first, and more densely only if that finds nothing. Time stays near linear. */
    private static final int SLOTS_PER_STEP = 320;

    /** A step that has weighed so many copies exactly takes the best reassignment so far. */
    private static final int COPIES_PER_STEP = 1000;

    /** Each spare copy of the focus is weighed against every candidate, so evictions are sampled more thinly. */
    private static final int EVICTION_THINNING = 6;
    /** A step is feeble if it takes less than this part of the focus's strain for each move. */
    private static final double FEEBLE = 0.06;

    private static final double ROUNDING = 1e-7;

    final SearchState state;
    final RankDomains domains;
    final SearchWeights temper;
    final SplittableRandom random;
    /** What the search evens out, for each rank. */
    final double[] level;
    /** Candidates looked at so far. The search is limited by this count and never by time. */
    long work;
    /** A slot that steps must leave alone. */
    int frozen = NONE;

    double bestRate;

    private final double[] domainMean;
    private final double[] relief;
    private final Resharing resharing;
    /** For each expert, what a copy more or less would do, and the step for which that was worked out. */
    private final double[] reliefOf;

    private final double[] burdenOf;
    private final int[] reliefKnownAt;
    private final int[] burdenKnownAt;

    private int steps;
    private int lossesToSwaps;
    private int stepsToSkip;
    private int copiesWeighed;
    private double threshold;
    private boolean freeOnly;
    private int bestSlot;
    private int bestOtherSlot;
    private int bestExpert;

    Search(SearchState state, double[] level, SearchWeights temper) {
        this.state = state;
        this.temper = temper;
        random = new SplittableRandom(temper.seed());
        this.domains = state.domains;
        this.level = level;
        relief = new double[domains.size];
        resharing = new Resharing(this);
        reliefOf = new double[state.weight.length];
        burdenOf = new double[reliefOf.length];
        reliefKnownAt = new int[reliefOf.length];
        burdenKnownAt = new int[reliefOf.length];
        domainMean = new double[domains.domains()];
        for (int domain = 0; domain < domainMean.length; domain++) {
            domainMean[domain] = state.domainMean(domain);
        }
    }

    /** Takes a step, or returns false when none is left that is worth looking for. */
    abstract boolean advance();

    /** Takes a step that adds no move, if there is one. */
    abstract boolean advanceForFree();

    /** The peak load that the search is lowering, in units of the mean. */
    abstract double score();

    /** While reassignments lose to swaps, up to so many steps go by without a look at them. */
    abstract int mostSkipped();

    /** The rank's level if the fractions of two experts' tokens that it serves changed as given. */
    abstract double levelIf(int rank, int expert, double from, double to, int other, double otherFrom, double otherTo);

    /** Offers swaps with every {@code stride}th candidate. The focus is {@code gap} above the lowest of its domain. */
    abstract void offerSwaps(int focus, double gap, int stride);

    final double meanAround(int rank) {
        return domainMean[domains.domainOf[rank]];
    }

    final void measureFrom(int top) {
        threshold = level[top] - temper.reach() * (level[top] - meanAround(top));
    }

    final double strain(double rankLevel) {
        double over = rankLevel - threshold;
        double twice = over + Math.abs(over);
        double squared = twice * twice;
        return squared * squared;
    }

    final double cost(int moves, boolean acrossNodes) {
        if (freeOnly && moves > 0) {
            return Double.POSITIVE_INFINITY;
        }
        double cost = (moves == 0 ? FREE_STEP : moves) * (acrossNodes ? CROSS_NODE : 1);
        return temper.jitter() == 0 ? cost : cost * (1 + temper.jitter() * random.nextDouble());
    }

    final boolean acrossNodes(int rank, int other) {
        return domains.nodeOf[rank] != domains.nodeOf[other] && state.countsMoves();
    }

    final boolean allowsSwap(int slot, int other) {
        return slot != frozen && other != frozen && state.canSwap(slot, other);
    }

    /** The estimate takes it that the two copies keep their shares. Where they may not, it only earns a closer look. */
    final void offerSwap(int slot, int other, double estimate) {
        if (!(estimate > bestRate && allowsSwap(slot, other))) {
            return;
        }
        double rate = estimate;
        if (state.swapReshares(slot, other)) {
            boolean across = acrossNodes(domains.rankOfSlot[slot], domains.rankOfSlot[other]);
            rate = resharing.gainOfSwap(slot, other) / cost(state.refillCost[slot] + state.refillCost[other], across);
        }
        if (rate > bestRate) {
            bestRate = rate;
            bestSlot = slot;
            bestOtherSlot = other;
        }
    }

    /** Takes the best step that involves this rank, if any gains. */
    final boolean relieve(int focus, boolean withoutMoves) {
        freeOnly = withoutMoves;
        steps++;
        copiesWeighed = 0;
        bestRate = ROUNDING * strain(level[focus]) + Double.MIN_NORMAL;
        bestSlot = NONE;
        int stride = 1 + (domains.ranksIn(domains.domainOf[focus]) * domains.size - 1) / SLOTS_PER_STEP;
        offerSteps(focus, stride);
        if (!withoutMoves && state.countsMoves() && bestRate < FEEBLE * strain(level[focus]) && splitOversized(focus)) {
            return true;
        }
        while (bestSlot == NONE && stride > 1) {
            stride = (stride + 3) / 4;
            offerSteps(focus, stride);
        }
        if (bestSlot == NONE) {
            return false;
        }
        if (bestOtherSlot == NONE) {
            state.reassign(bestSlot, bestExpert);
        } else {
            state.swap(bestSlot, bestOtherSlot);
        }
        return true;
    }

    /** Where a sample starts, so that successive steps see different candidates. */
    final int offset(int stride) {
        return stride == 1 ? 0 : (int) (work % stride);
    }

    private void offerSteps(int focus, int stride) {
        int domain = domains.domainOf[focus];
        int end = domains.domainStart[domain + 1];
        double lowest = level[focus];
        for (int rank = domains.domainStart[domain] + offset(stride); rank < end; rank += stride) {
            if (level[rank] < lowest) {
                lowest = level[rank];
            }
        }
        double gap = level[focus] - lowest;
        offerSwaps(focus, gap, stride);
        // Where moves are free a swap will do, and it is much cheaper to find.
        boolean due = state.countsMoves() && stepsToSkip-- <= 0;
        if (domains.slots > state.weight.length && (due || bestSlot == NONE)) {
            double swapRate = bestRate;
            offerSplits(focus, gap, stride);
            offerEvictions(focus, gap, stride == 1 ? 1 : EVICTION_THINNING * stride);
            lossesToSwaps = bestRate > swapRate ? 0 : lossesToSwaps + 1;
            stepsToSkip = Math.min(mostSkipped(), lossesToSwaps);
        }
    }

    /**
     * One of the focus's experts gets another copy, in the slot of a spare one. A copy that would spill more than the
     * gap onto its siblings cannot go: they would end above the focus.
     */
    private void offerSplits(int focus, double gap, int stride) {
        int first = focus * domains.size;
        int start = domains.firstSlotOf(domains.domainOf[focus]);
        int end = domains.firstSlotOf(domains.domainOf[focus] + 1);
        double[] spill = state.spill;
        double mostRelief = NONE;
        for (int slot = start + offset(stride); slot < end && !hasLookedEnough(); slot += stride) {
            if (spill[slot] >= gap) {
                continue;
            }
            if (mostRelief == NONE) {
                mostRelief = measureRelief(focus);
            }
            int rank = domains.rankOfSlot[slot];
            double spare = strain(level[rank]) - bestRate * cost(state.refillCost[slot], false);
            double burden = burdenOfDropping(slot);
            for (int own = 0; own < domains.size && mostRelief + spare > burden; own++) {
                if (relief[own] + spare > burden) {
                    offerReassignment(slot, state.expertAt[first + own], relief[own] - burden);
                }
            }
        }
        work += (end - start) / stride / 2;
    }

    /**
     * A copy that alone is more than a rank's share must be split, although the rank that takes the new copy is at first
     * higher still. The new copy is frozen, or the next step would take it back.
     */
    private boolean splitOversized(int focus) {
        int largest = focus * domains.size;
        for (int slot = largest; slot < (focus + 1) * domains.size; slot++) {
            largest = state.share[slot] > state.share[largest] ? slot : largest;
        }
        double mean = meanAround(focus);
        if (state.share[largest] <= mean) {
            return false;
        }
        int expert = state.expertAt[largest];
        int end = domains.firstSlotOf(domains.domainOf[focus] + 1);
        int chosen = NONE;
        double lowest = Double.POSITIVE_INFINITY;
        for (int slot = domains.firstSlotOf(domains.domainOf[focus]); slot < end; slot++) {
            int rank = domains.rankOfSlot[slot];
            double left = level[rank] - state.share[slot] + state.spill[slot];
            if (left < lowest && state.share[slot] + state.spill[slot] < mean / 2 && !state.holds(rank, expert)) {
                lowest = left;
                chosen = slot;
            }
        }
        work += domains.slots / 4;
        if (chosen != NONE) {
            state.reassign(chosen, expert);
            frozen = chosen;
        }
        return chosen != NONE;
    }

    private boolean hasLookedEnough() {
        return copiesWeighed > COPIES_PER_STEP && bestSlot != NONE;
    }

    private double measureRelief(int focus) {
        double most = 0;
        for (int index = 0; index < domains.size; index++) {
            relief[index] = reliefOfCopying(state.expertAt[focus * domains.size + index]);
            most = relief[index] > most ? relief[index] : most;
        }
        return most;
    }

    /** The focus gives up a spare copy, for a copy of a lighter expert. */
    private void offerEvictions(int focus, double gap, int stride) {
        int size = domains.size;
        int domain = domains.domainOf[focus];
        double own = strain(level[focus]);
        for (int slot = focus * size; slot < (focus + 1) * size; slot++) {
            if (state.spill[slot] >= gap) {
                continue;
            }
            double burden = burdenOfDropping(slot);
            double cost = cost(state.refillCost[slot], false);
            int end = domains.domainStart[domain + 1];
            for (int partner = domains.domainStart[domain] + offset(stride);
                    partner < end && !hasLookedEnough();
                    partner += stride) {
                if (own + strain(level[partner]) - burden > bestRate * cost) {
                    for (int other = partner * size; other < (partner + 1) * size; other++) {
                        int expert = state.expertAt[other];
                        offerReassignment(slot, expert, reliefOfCopying(expert) - burden);
                    }
                }
            }
        }
    }

    /** The strain taken off an expert's holders by one more copy. */
    private double reliefOfCopying(int expert) {
        if (reliefKnownAt[expert] != steps) {
            reliefKnownAt[expert] = steps;
            reliefOf[expert] = -strainAdded(expert, state.copies[expert] + 1);
        }
        return reliefOf[expert];
    }

    /** The strain put on an expert's other holders by dropping this copy. */
    private double burdenOfDropping(int dropped) {
        int expert = state.expertAt[dropped];
        int fewer = state.copies[expert] - 1;
        if (burdenKnownAt[expert] != steps) {
            burdenKnownAt[expert] = steps;
            burdenOf[expert] = strainAdded(expert, fewer);
        }
        work += 4;
        return burdenOf[expert] - strainAddedAt(dropped, expert, fewer);
    }

    private double strainAdded(int expert, int copies) {
        double sum = 0;
        for (int slot = state.firstSlot[expert]; slot != SearchState.END; slot = state.nextSlot[slot]) {
            sum += strainAddedAt(slot, expert, copies);
        }
        work += 3L * state.copies[expert];
        return sum;
    }

    private double strainAddedAt(int slot, int expert, int copies) {
        int rank = domains.rankOfSlot[slot];
        double from = domains.fraction[state.copies[expert]];
        return strain(levelIf(rank, expert, from, domains.fraction[copies], expert, 0, 0)) - strain(level[rank]);
    }

    /** The gain elsewhere is an estimate: it is wrong for a rank that holds both experts. */
    private void offerReassignment(int slot, int expert, double gainElsewhere) {
        int rank = domains.rankOfSlot[slot];
        int evicted = state.expertAt[slot];
        double lost = state.part[slot];
        double gained = domains.fraction[state.copies[expert] + 1];
        work += 4;
        double gainHere = strain(level[rank]) - strain(levelIf(rank, evicted, lost, 0, expert, 0, gained));
        if (gainHere + gainElsewhere <= bestRate * cost(state.refillCost[slot], false)
                || slot == frozen
                || state.holds(rank, expert)) {
            return;
        }
        copiesWeighed += domains.equalShares
                ? Math.min(state.copies[evicted], state.copies[expert])
                : state.copies[evicted] + state.copies[expert];
        double gain = domains.equalShares
                ? gainHere + gainElsewhere + gainOnSharedRanks(slot, expert)
                : resharing.gainOfReassigning(slot, expert);
        double rate = gain / cost(state.refillCost[slot], onlyOnOtherNodes(expert, rank));
        if (rate > bestRate) {
            bestRate = rate;
            bestSlot = slot;
            bestOtherSlot = NONE;
            bestExpert = expert;
        }
    }

    /** What the estimate misses on the other ranks that hold both experts, whose two changes partly cancel. */
    private double gainOnSharedRanks(int reassigned, int expert) {
        int evicted = state.expertAt[reassigned];
        int fewer = state.copies[evicted] - 1;
        int more = state.copies[expert] + 1;
        int rarer = fewer < more ? evicted : expert;
        double[] fraction = domains.fraction;
        double gain = 0;
        for (int slot = state.firstSlot[rarer]; slot != SearchState.END; slot = state.nextSlot[slot]) {
            int rank = domains.rankOfSlot[slot];
            if (state.holds(rank, rarer == evicted ? expert : evicted)) {
                double both = levelIf(
                        rank,
                        evicted,
                        fraction[fewer + 1],
                        fraction[fewer],
                        expert,
                        fraction[more - 1],
                        fraction[more]);
                double apart = strainAddedAt(slot, evicted, fewer) + strainAddedAt(slot, expert, more);
                gain += apart - (strain(both) - strain(level[rank]));
            }
        }
        work += (long) domains.size * state.copies[rarer];
        return gain;
    }

    private boolean onlyOnOtherNodes(int expert, int rank) {
        for (int slot = state.firstSlot[expert]; slot != SearchState.END; slot = state.nextSlot[slot]) {
            if (!acrossNodes(rank, domains.rankOfSlot[slot])) {
                return false;
            }
        }
        return true;
    }
}

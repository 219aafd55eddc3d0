package dev.ballast.experts.planner.balance;

import dev.ballast.experts.planner.layer.RankDomains;
import dev.ballast.experts.planner.layer.Row;
import java.util.SplittableRandom;

/**
 * Local search on one layer. A change relieves a high rank, the <i>focus</i>, by swapping one of its experts or by giving a spare copy's
 * slot to another expert, and is chosen for its gain per move. Gain is the fall in total penalty, a steep and smooth
 * stand-in for the peak, which unlike the peak also rewards relieving the second highest rank.
 */
public abstract class Search {

    /** What a change that adds no move is taken to cost, so that tiny free gains do not crowd out real ones. */
    private static final double FREE_CHANGE = 0.2;

    /** What a move between nodes costs beside one within a node. */
    private static final double CROSS_NODE = 1.3;
    /** A larger domain is sampled first, and more densely only if that finds nothing. Time stays near linear. */
    private static final int SLOTS_PER_CHANGE = 320;

    /** A change is weak if, for each move, it removes less than this part of the focus's penalty. */
    private static final double WEAK = 0.06;

    /** The part of a rank's share from which a copy is split when a sample of changes has none for its rank. */
    private static final double NEARLY_OVERSIZED = 0.9;
    /** Evictions seldom win, so after each loss so many more looks at reassignments leave them out. */
    private static final int EVICTIONS_SKIPPED = 4;
    /** The same for reassignments of any kind, in changes. */
    private static final int REASSIGNMENTS_SKIPPED = 2;
    /** A swap that takes this part of the focus's penalty for each move is not worth a look at reassignments. */
    private static final double AMPLE = 0.7;

    private static final double ROUNDING = 1e-7;

    public final LoadedRow state;
    public final RankDomains domains;
    final ChangeWeights weights;
    final SplittableRandom random;
    /** What the search evens out, for each rank. */
    final double[] level;
    /** Candidates looked at so far. The search is limited by this count and never by time. */
    public long work;
    /** A slot that changes must leave alone. */
    int frozen = Row.NONE;

    double bestRate;

    private final double[] domainMean;
    private final Resharing resharing;
    private final ReassignmentFinder reassignments;
    private final Backoff splits = new Backoff();
    private final Backoff evictions = new Backoff();

    private double threshold;
    private boolean freeOnly;
    private int bestSlot;
    private int bestOtherSlot;
    private int bestExpert;

    Search(LoadedRow state, double[] level, ChangeWeights weights) {
        this.state = state;
        this.weights = weights;
        random = new SplittableRandom(weights.seed());
        this.domains = state.domains;
        this.level = level;
        resharing = new Resharing(this);
        reassignments = new ReassignmentFinder(this, resharing);
        domainMean = new double[domains.domains()];
        for (int domain = 0; domain < domainMean.length; domain++) {
            domainMean[domain] = state.domainMean(domain);
        }
    }

    /** Takes a change, or returns false when none is left that is worth looking for. */
    public abstract boolean advance();

    /** Takes a change that adds no move, if there is one. */
    public abstract boolean advanceForFree();

    /** The peak load that the search is lowering, in units of the mean. */
    public abstract double score();

    /** Whether changes may go by without a look at reassignments, while those lose to swaps. */
    abstract boolean skipsReassignments();

    /** The rank's level if the fractions of two experts' tokens that it serves changed as given. */
    abstract double levelIf(int rank, int expert, double from, double to, int other, double otherFrom, double otherTo);

    /** Offers swaps with every {@code stride}th candidate. The focus is {@code gap} above the lowest of its domain. */
    abstract void offerSwaps(int focus, double gap, int stride);

    final double meanAround(int rank) {
        return domainMean[domains.domainOf[rank]];
    }

    final void measureFrom(int top) {
        threshold = level[top] - weights.reach() * (level[top] - meanAround(top));
    }

    final double penalty(double rankLevel) {
        double over = rankLevel - threshold;
        double twice = over + Math.abs(over);
        double squared = twice * twice;
        return squared * squared;
    }

    final double cost(int moves, boolean acrossNodes) {
        if (freeOnly && moves > 0) {
            return Double.POSITIVE_INFINITY;
        }
        double cost = (moves == 0 ? FREE_CHANGE : moves) * (acrossNodes ? CROSS_NODE : 1);
        return weights.jitter() == 0 ? cost : cost * (1 + weights.jitter() * random.nextDouble());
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

    final void offerReassignment(int slot, int expert, double rate) {
        if (rate > bestRate) {
            bestRate = rate;
            bestSlot = slot;
            bestOtherSlot = Row.NONE;
            bestExpert = expert;
        }
    }

    final boolean hasChange() {
        return bestSlot != Row.NONE;
    }

    /** What a reassignment of this slot must gain to be the best change so far. */
    final double toBeat(int slot) {
        return bestRate * cost(state.refillCost[slot], false);
    }

    /** A change in this domain first looks at one in so many candidates. */
    final int firstStride(int domain) {
        return 1 + (domains.ranksIn(domain) * domains.size - 1) / SLOTS_PER_CHANGE;
    }

    /** Takes the best change that involves this rank, if any gains. */
    final boolean relieve(int focus, boolean withoutMoves) {
        freeOnly = withoutMoves;
        reassignments.startChange();
        bestRate = ROUNDING * penalty(level[focus]) + Double.MIN_NORMAL;
        bestSlot = Row.NONE;
        int stride = firstStride(domains.domainOf[focus]);
        offerChanges(focus, stride);
        if (!withoutMoves && state.countsMoves() && isWeak(focus)) {
            int copy = reassignments.splitOversized(focus, !hasChange() && stride > 1 ? NEARLY_OVERSIZED : 1);
            if (copy != Row.NONE) {
                // Or the next change would take it back.
                frozen = copy;
                return true;
            }
        }
        while (!hasChange() && stride > 1) {
            stride = (stride + 3) / 4;
            offerChanges(focus, stride);
        }
        if (!hasChange()) {
            return false;
        }
        if (bestOtherSlot == Row.NONE) {
            state.reassign(bestSlot, bestExpert);
        } else {
            state.swap(bestSlot, bestOtherSlot);
        }
        return true;
    }

    /** Where a sample starts, so that successive changes see different candidates. */
    final int offset(int stride) {
        return stride == 1 ? 0 : (int) (work % stride);
    }

    private void offerChanges(int focus, int stride) {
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
        boolean ample = skipsReassignments() && bestRate > AMPLE * penalty(level[focus]);
        // Where moves are free a swap will do, and it is much cheaper to find.
        boolean due = state.countsMoves() && splits.isDue() && !ample;
        if (state.spares[domain].size() > 0 && (due || !hasChange())) {
            offerReassignments(focus, gap, stride);
        }
    }

    private void offerReassignments(int focus, double gap, int stride) {
        double swapRate = bestRate;
        reassignments.offerSplits(focus, gap, stride);
        if (evictions.isDue() || isWeak(focus)) {
            double splitRate = bestRate;
            reassignments.offerEvictions(focus, gap, stride);
            evictions.note(bestRate > splitRate, skipsReassignments() ? EVICTIONS_SKIPPED : 0);
        }
        splits.note(bestRate > swapRate, skipsReassignments() ? REASSIGNMENTS_SKIPPED : 0);
    }

    private boolean isWeak(int focus) {
        return bestRate < WEAK * penalty(level[focus]);
    }

    /** Puts off the looks at a kind of change that keeps losing to others. */
    private static final class Backoff {
        private int losses;
        private int toSkip;

        boolean isDue() {
            return toSkip-- <= 0;
        }

        void note(boolean won, int skippedPerLoss) {
            losses = won ? 0 : losses + 1;
            toSkip = losses * skippedPerLoss;
        }
    }
}

package dev.ballast.experts.planner.balance;

import dev.ballast.experts.planner.workload.Outlook;
import java.util.Arrays;

/**
 * Lowers the expected peak of a window that has not happened yet. If rank r's load is normal with mean m and variance
 * v, then for any b the expected peak is at most log(sum of exp(b * (m + b * v / 2))) / b. So a rank's level is
 * m + b * v / 2, and experts that rise together, which add to v, are drawn apart.
 */
public final class HedgedSearch extends Search {
    /** How many of the highest ranks must have no change left before the search ends. */
    private static final int FOCI = 4;

    private static final long WORK_PER_SLOT = 20_000;

    private final double sharpness;
    private final int factors;
    /** Both are scaled so that they add to a level directly. */
    private final double[] variance;

    private final double[] loading;
    /** The sum of the loadings on each rank, as {@code [rank * factors + factor]}. */
    private final double[] rankLoading;
    /** Each slot's loading and its part of a level apart from the loading. */
    private final double[] slotLoading;

    private final double[] slotLevel;
    private final double[] inward;
    private final double[] outward;
    private final int[] highestFirst;

    public HedgedSearch(LoadedRow state, Outlook outlook) {
        super(state, new double[state.domains.ranks], ChangeWeights.HEDGING);
        sharpness = outlook.sharpness;
        factors = outlook.factors;
        variance = outlook.variance;
        loading = outlook.loading;
        rankLoading = new double[domains.ranks * factors];
        slotLoading = new double[domains.slots * factors];
        slotLevel = new double[domains.slots];
        inward = new double[domains.size];
        outward = new double[domains.size];
        highestFirst = new int[Math.min(FOCI, domains.ranks)];
        for (int rank = 0; rank < domains.ranks; rank++) {
            measure(rank);
        }
        findHighest();
    }

    @Override
    public boolean advance() {
        return relieveHighest(false);
    }

    @Override
    public boolean advanceForFree() {
        return relieveHighest(true);
    }

    /** Against an uncertain load, a missed reassignment costs more moves later. */
    @Override
    boolean skipsReassignments() {
        return false;
    }

    @Override
    public double score() {
        double top = level[highestFirst[0]];
        double sum = 0;
        for (double each : level) {
            sum += exp(sharpness * (each - top));
        }
        return top + StrictMath.log(sum / level.length) / sharpness;
    }

    @Override
    double levelIf(int rank, int expert, double from, double to, int other, double otherFrom, double otherTo) {
        double change = to - from;
        double otherChange = otherTo - otherFrom;
        double sum = level[rank]
                + change * (state.weight[expert] + variance[expert] * (to + from))
                + otherChange * (state.weight[other] + variance[other] * (otherTo + otherFrom));
        for (int factor = 0; factor < factors; factor++) {
            double shift =
                    change * loading[expert * factors + factor] + otherChange * loading[other * factors + factor];
            sum += shift * (shift + 2 * rankLoading[rank * factors + factor]);
        }
        return sum;
    }

    @Override
    void offerSwaps(int focus, double gap, int stride) {
        int domain = domains.domainOf[focus];
        int end = domains.domainStart[domain + 1];
        for (int partner = domains.domainStart[domain] + offset(stride); partner < end; partner += stride) {
            if (partner != focus) {
                offerSwapsWith(focus, partner);
            }
        }
    }

    private void offerSwapsWith(int focus, int partner) {
        int size = domains.size;
        int first = partner * size;
        double before = penalty(level[focus]) + penalty(level[partner]);
        boolean across = acrossNodes(focus, partner);
        for (int index = 0; index < size; index++) {
            inward[index] = contribution(first + index, focus);
            outward[index] = contribution(first + index, partner);
        }
        for (int slot = focus * size; slot < (focus + 1) * size; slot++) {
            double focusWithout = level[focus] - contribution(slot, focus);
            double partnerWith = level[partner] + contribution(slot, partner);
            for (int index = 0; index < size; index++) {
                int other = first + index;
                double high = focusWithout + inward[index];
                double low = partnerWith - outward[index];
                double cost = cost(state.refillCost[slot] + state.refillCost[other], across);
                // The distance between the two loadings only adds, so most swaps fail before it is known.
                if (before - penalty(high) - penalty(low) > bestRate * cost) {
                    double apart = squaredDistance(slot, other);
                    offerSwap(slot, other, (before - penalty(high + apart) - penalty(low + apart)) / cost);
                }
            }
        }
        work += 16 + (long) size * size;
    }

    /** The part of a slot's effect on a rank's level that is linear in the slot. */
    private double contribution(int slot, int rank) {
        double sum = 0;
        for (int factor = 0; factor < factors; factor++) {
            sum += slotLoading[slot * factors + factor] * rankLoading[rank * factors + factor];
        }
        return slotLevel[slot] + 2 * sum;
    }

    private double squaredDistance(int slot, int other) {
        double sum = 0;
        for (int factor = 0; factor < factors; factor++) {
            double apart = slotLoading[slot * factors + factor] - slotLoading[other * factors + factor];
            sum += apart * apart;
        }
        return sum;
    }

    private boolean relieveHighest(boolean withoutMoves) {
        if (work > WORK_PER_SLOT * domains.slots) {
            return false;
        }
        measureFrom(highestFirst[0]);
        int mark = state.mark();
        for (int focus : highestFirst) {
            if (relieve(focus, withoutMoves)) {
                state.forEachChangedSlot(mark, slot -> measure(domains.rankOfSlot[slot]));
                findHighest();
                return true;
            }
        }
        return false;
    }

    private void measure(int rank) {
        Arrays.fill(rankLoading, rank * factors, (rank + 1) * factors, 0);
        double sum = 0;
        for (int slot = rank * domains.size; slot < (rank + 1) * domains.size; slot++) {
            int expert = state.expertAt[slot];
            double fraction = state.part[slot];
            slotLevel[slot] = state.share[slot] + variance[expert] * fraction * fraction;
            sum += slotLevel[slot];
            for (int factor = 0; factor < factors; factor++) {
                slotLoading[slot * factors + factor] = loading[expert * factors + factor] * fraction;
                rankLoading[rank * factors + factor] += slotLoading[slot * factors + factor];
            }
        }
        for (int factor = 0; factor < factors; factor++) {
            sum += rankLoading[rank * factors + factor] * rankLoading[rank * factors + factor];
        }
        level[rank] = sum;
        work += domains.size;
    }

    private void findHighest() {
        for (int rank = 0; rank < level.length; rank++) {
            int at = Math.min(rank, highestFirst.length);
            for (; at > 0 && level[rank] > level[highestFirst[at - 1]]; at--) {
                if (at < highestFirst.length) {
                    highestFirst[at] = highestFirst[at - 1];
                }
            }
            if (at < highestFirst.length) {
                highestFirst[at] = rank;
            }
        }
        work += 256 + level.length;
    }

    /** Close to e to this power, which is 0 or less. It is the same on every machine, and much faster than StrictMath. */
    private static double exp(double power) {
        double value = 1 + power / 256;
        for (int squarings = 0; squarings < 8; squarings++) {
            value *= value;
        }
        return power < -16 ? 0 : value;
    }
}

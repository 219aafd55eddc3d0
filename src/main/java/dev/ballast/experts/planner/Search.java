package dev.ballast.experts.planner;

/**
 * Local search on one layer. A step relieves a high rank, by swapping one of its experts or by giving a spare copy's
 * slot to another expert, and is chosen for its gain per move. Gain is the fall in total strain, a steep and smooth
 * stand-in for the peak, which unlike the peak also rewards relieving the second highest rank.
 */
abstract class Search {
    /** Strain starts this many times as far below the top rank as the mean is. */
    private static final double REACH = 2;

    /** What a step that adds no move is taken to cost, so that tiny free gains do not crowd out real ones. */
    private static final double FREE_STEP = 0.4;

    private static final double CROSS_NODE = 1.3;
    /** Past this many partners a step that has been found is good enough. It keeps the time near linear in ranks. */
    private static final int PARTNERS = 32;

    private static final int HEAVY_PARTNERS = 8;
    private static final double ROUNDING = 1e-7;
    private static final int NONE = -1;

    final Layout layout;
    final Topology topology;
    /** What the search evens out, for each rank. */
    final double[] level;
    /** On very large ranks a step tries only every so many of a partner's slots. */
    final int stride;
    /** Candidates looked at so far. The search is limited by this count and never by time. */
    long work;
    /** A slot that steps must leave alone. */
    int frozen = NONE;

    double bestRate;

    private final double[] domainMean;
    private final double[] relief;
    private final int[] partners;
    private double threshold;
    private boolean freeOnly;
    private int bestSlot;
    private int bestOtherSlot;
    private int bestExpert;

    Search(Layout layout, double[] level) {
        this.layout = layout;
        this.topology = layout.topology;
        this.level = level;
        stride = 1 + topology.size * topology.size / 8192;
        relief = new double[topology.size];
        partners = new int[topology.ranks];
        domainMean = new double[topology.domains()];
        for (int domain = 0; domain < domainMean.length; domain++) {
            domainMean[domain] = layout.domainMean(domain);
        }
    }

    /** Takes a step, or returns false when none is left that is worth looking for. */
    abstract boolean advance();

    /** Takes a step that adds no move, if there is one. */
    abstract boolean advanceForFree();

    /** The peak load that the search is lowering, in units of the mean. */
    abstract double score();

    /** The rank's level if the fractions of two experts' tokens that it serves changed as given. */
    abstract double levelIf(int rank, int expert, double from, double to, int other, double otherFrom, double otherTo);

    /** Offers the swaps between two ranks. Returns false if no heavier partner can beat the best so far. */
    abstract boolean offerSwaps(int focus, int partner);

    final double meanAround(int rank) {
        return domainMean[topology.domainOf[rank]];
    }

    final void measureFrom(int top) {
        threshold = level[top] - REACH * (level[top] - meanAround(top));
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
        return (moves == 0 ? FREE_STEP : moves) * (acrossNodes ? CROSS_NODE : 1);
    }

    final boolean acrossNodes(int rank, int other) {
        return topology.nodeOf[rank] != topology.nodeOf[other] && layout.countsMoves();
    }

    /** Returns whether the swap is allowed. */
    final boolean offerSwap(int slot, int other, double rate) {
        if (slot == frozen || other == frozen || !layout.canSwap(slot, other)) {
            return false;
        }
        if (rate > bestRate) {
            bestRate = rate;
            bestSlot = slot;
            bestOtherSlot = other;
        }
        return true;
    }

    /** Takes the best step that involves this rank, if any gains. */
    final boolean relieve(int focus, boolean withoutMoves) {
        freeOnly = withoutMoves;
        bestRate = ROUNDING * strain(level[focus]) + Double.MIN_NORMAL;
        bestSlot = NONE;
        int domain = topology.domainOf[focus];
        int tried = 0;
        for (int partner : layout.lightestFirst) {
            if (partner != focus && topology.domainOf[partner] == domain) {
                if (!offerSwaps(focus, partner) || (++tried >= PARTNERS && bestSlot != NONE)) {
                    break;
                }
            }
        }
        // Where moves are free a swap will do, and it is much cheaper to find.
        if (topology.slots > layout.weight.length && (layout.countsMoves() || bestSlot == NONE)) {
            int count = choosePartners(focus);
            offerSplits(focus, count);
            offerEvictions(focus, count);
        }
        if (bestSlot == NONE) {
            return false;
        }
        if (bestOtherSlot == NONE) {
            layout.reassign(bestSlot, bestExpert);
        } else {
            layout.swap(bestSlot, bestOtherSlot);
        }
        return true;
    }

    private int choosePartners(int focus) {
        int domain = topology.domainOf[focus];
        int others = topology.ranksIn(domain) - 1;
        int count = 0;
        int seen = 0;
        for (int rank : layout.lightestFirst) {
            if (rank != focus && topology.domainOf[rank] == domain) {
                if (bestSlot == NONE || seen < PARTNERS || seen >= others - HEAVY_PARTNERS) {
                    partners[count++] = rank;
                }
                seen++;
            }
        }
        return count;
    }

    /** One of the focus's experts gets another copy, in the slot of a partner's spare one. */
    private void offerSplits(int focus, int partnerCount) {
        int size = topology.size;
        int first = focus * size;
        double mostRelief = 0;
        for (int index = 0; index < size; index++) {
            relief[index] = reliefOfCopying(layout.expertAt[first + index]);
            mostRelief = Math.max(mostRelief, relief[index]);
        }
        work += (long) partnerCount * size;
        for (int index = 0; index < partnerCount; index++) {
            int partner = partners[index];
            double most = mostRelief + strain(level[partner]);
            for (int slot = partner * size; slot < (partner + 1) * size; slot += stride) {
                if (layout.copies[layout.expertAt[slot]] == 1) {
                    continue;
                }
                double needed = bestRate * cost(layout.refillCost[slot], false);
                double burden = burdenOfDropping(slot, most - needed);
                if (most - burden > needed) {
                    for (int own = 0; own < size; own++) {
                        offerReassignment(slot, layout.expertAt[first + own], relief[own] - burden);
                    }
                    work += 4L * size;
                }
            }
        }
    }

    /** The focus gives up a spare copy, for a copy of one of a partner's experts. */
    private void offerEvictions(int focus, int partnerCount) {
        int size = topology.size;
        double own = strain(level[focus]);
        for (int slot = focus * size; slot < (focus + 1) * size; slot += stride) {
            if (layout.copies[layout.expertAt[slot]] == 1) {
                continue;
            }
            double burden = burdenOfDropping(slot, 2 * own);
            double cost = cost(layout.refillCost[slot], false);
            for (int index = partnerCount - 1; index >= 0; index--) {
                int partner = partners[index];
                if (own + strain(level[partner]) - burden <= bestRate * cost) {
                    break;
                }
                for (int other = partner * size; other < (partner + 1) * size; other++) {
                    int expert = layout.expertAt[other];
                    offerReassignment(slot, expert, reliefOfCopying(expert) - burden);
                }
                work += 8L * size;
            }
        }
    }

    /** The strain taken off an expert's holders by one more copy. */
    private double reliefOfCopying(int expert) {
        double from = topology.fraction[layout.copies[expert]];
        double to = topology.fraction[layout.copies[expert] + 1];
        double sum = 0;
        for (int slot = layout.firstSlot[expert]; slot != Layout.END; slot = layout.nextSlot[slot]) {
            int rank = topology.rankOfSlot[slot];
            sum += strain(level[rank]) - strain(levelIf(rank, expert, from, to, expert, 0, 0));
        }
        work += layout.copies[expert];
        return sum;
    }

    /** The strain put on an expert's other holders by dropping this copy, counted until it is too much. */
    private double burdenOfDropping(int dropped, double tooMuch) {
        int expert = layout.expertAt[dropped];
        double from = topology.fraction[layout.copies[expert]];
        double to = topology.fraction[layout.copies[expert] - 1];
        double sum = 0;
        for (int slot = layout.firstSlot[expert]; slot != Layout.END && sum <= tooMuch; slot = layout.nextSlot[slot]) {
            if (slot != dropped) {
                int rank = topology.rankOfSlot[slot];
                sum += strain(levelIf(rank, expert, from, to, expert, 0, 0)) - strain(level[rank]);
            }
        }
        work += 2L * layout.copies[expert];
        return sum;
    }

    /** The gain elsewhere is an estimate: it is wrong for a rank that holds both experts. */
    private void offerReassignment(int slot, int expert, double gainElsewhere) {
        int rank = topology.rankOfSlot[slot];
        int evicted = layout.expertAt[slot];
        double lost = topology.fraction[layout.copies[evicted]];
        double gained = topology.fraction[layout.copies[expert] + 1];
        double gainHere = strain(level[rank]) - strain(levelIf(rank, evicted, lost, 0, expert, 0, gained));
        if (gainHere + gainElsewhere <= bestRate * cost(layout.refillCost[slot], false)
                || slot == frozen
                || layout.holds(rank, expert)) {
            return;
        }
        double rate = (gainHere + exactGainElsewhere(slot, expert))
                / cost(layout.refillCost[slot], onlyOnOtherNodes(expert, rank));
        if (rate > bestRate) {
            bestRate = rate;
            bestSlot = slot;
            bestOtherSlot = NONE;
            bestExpert = expert;
        }
    }

    private double exactGainElsewhere(int reassigned, int expert) {
        int evicted = layout.expertAt[reassigned];
        double evictedFrom = topology.fraction[layout.copies[evicted]];
        double evictedTo = topology.fraction[layout.copies[evicted] - 1];
        double from = topology.fraction[layout.copies[expert]];
        double to = topology.fraction[layout.copies[expert] + 1];
        double gain = 0;
        for (int slot = layout.firstSlot[evicted]; slot != Layout.END; slot = layout.nextSlot[slot]) {
            int rank = topology.rankOfSlot[slot];
            if (slot != reassigned) {
                double newTo = layout.holds(rank, expert) ? to : from;
                gain += strain(level[rank])
                        - strain(levelIf(rank, evicted, evictedFrom, evictedTo, expert, from, newTo));
            }
        }
        for (int slot = layout.firstSlot[expert]; slot != Layout.END; slot = layout.nextSlot[slot]) {
            int rank = topology.rankOfSlot[slot];
            if (!layout.holds(rank, evicted)) {
                gain += strain(level[rank]) - strain(levelIf(rank, expert, from, to, expert, 0, 0));
            }
        }
        work += (long) topology.size * (layout.copies[evicted] + layout.copies[expert]);
        return gain;
    }

    private boolean onlyOnOtherNodes(int expert, int rank) {
        for (int slot = layout.firstSlot[expert]; slot != Layout.END; slot = layout.nextSlot[slot]) {
            if (!acrossNodes(rank, topology.rankOfSlot[slot])) {
                return false;
            }
        }
        return true;
    }
}

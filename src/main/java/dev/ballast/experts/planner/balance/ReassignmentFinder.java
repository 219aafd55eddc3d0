package dev.ballast.experts.planner.balance;

import dev.ballast.experts.planner.layer.RankDomains;
import dev.ballast.experts.planner.layer.Row;
import dev.ballast.experts.planner.layer.SlotSet;

/** Finds the best way to relieve a high rank by giving a spare copy's slot to another expert. */
final class ReassignmentFinder {
    /** A change that has weighed so many copies exactly takes the best reassignment so far. */
    private static final int COPIES_PER_CHANGE = 1000;
    /** A candidate costs more to weigh than one for a swap, so a sample of them is up to so many times thinner. */
    private static final int THINNING = 6;

    private final Search search;
    private final LoadedRow state;
    private final RankDomains domains;
    private final double[] level;
    private final Resharing resharing;
    /** The focus's experts' relief from one more copy. */
    private final double[] relief;
    /** For each expert, what a copy more or less would do, and the change for which that was worked out. */
    private final double[] reliefOf;

    private final double[] burdenOf;
    private final int[] reliefKnownAt;
    private final int[] burdenKnownAt;

    private int changes;
    private int copiesWeighed;

    ReassignmentFinder(Search search, Resharing resharing) {
        this.search = search;
        this.resharing = resharing;
        state = search.state;
        domains = search.domains;
        level = search.level;
        relief = new double[domains.size];
        reliefOf = new double[state.weight.length];
        burdenOf = new double[reliefOf.length];
        reliefKnownAt = new int[reliefOf.length];
        burdenKnownAt = new int[reliefOf.length];
    }

    void startChange() {
        changes++;
        copiesWeighed = 0;
    }

    /**
     * One of the focus's experts gets another copy, in the slot of a spare one. A copy that would spill more than the
     * gap onto its siblings cannot go: they would end above the focus.
     */
    void offerSplits(int focus, double gap, int stride) {
        int domain = domains.domainOf[focus];
        int slots = domains.ranksIn(domain) * domains.size;
        SlotSet spares = state.spares[domain];
        // The larger the domain, and the more of it is spare, the thinner a sample will do.
        int every = stride * (1 + Math.min(search.firstStride(domain) / 4, THINNING * spares.size() / slots));
        double mostRelief = measureRelief(focus);
        for (int index = search.offset(every); index < spares.size() && !hasLookedEnough(); index += every) {
            int slot = spares.get(index);
            if (state.spill[slot] >= gap) {
                continue;
            }
            int rank = domains.rankOfSlot[slot];
            int evicted = state.expertAt[slot];
            double emptied = search.levelIf(rank, evicted, state.part[slot], 0, evicted, 0, 0);
            double mostGainHere = search.penalty(level[rank]) - search.penalty(emptied);
            double burden = burdenOfDropping(slot);
            double needed = search.toBeat(slot) + burden - mostGainHere;
            for (int own = 0; own < domains.size && mostRelief > needed; own++) {
                if (relief[own] > needed) {
                    offer(slot, state.expertAt[focus * domains.size + own], relief[own] - burden);
                }
            }
        }
        search.work += slots / stride / 2;
    }

    /** The focus gives up a spare copy, for a copy of a lighter expert. */
    void offerEvictions(int focus, double gap, int stride) {
        int size = domains.size;
        int domain = domains.domainOf[focus];
        int every = search.firstStride(domain) == 1 ? 1 : stride * THINNING;
        int end = domains.domainStart[domain + 1];
        double own = search.penalty(level[focus]);
        for (int slot = focus * size; slot < (focus + 1) * size; slot++) {
            if (state.spill[slot] >= gap) {
                continue;
            }
            double burden = burdenOfDropping(slot);
            for (int partner = domains.domainStart[domain] + search.offset(every);
                    partner < end && !hasLookedEnough();
                    partner += every) {
                if (own + search.penalty(level[partner]) - burden > search.toBeat(slot)) {
                    for (int other = partner * size; other < (partner + 1) * size; other++) {
                        int expert = state.expertAt[other];
                        offer(slot, expert, reliefOfCopying(expert) - burden);
                    }
                }
            }
        }
    }

    /**
     * A copy that alone is more than this part of a rank's share must be split, although the rank that takes the new
     * copy is at first higher still. Returns the slot of the new copy, or {@link Row#NONE}.
     */
    int splitOversized(int focus, double part) {
        int largest = focus * domains.size;
        for (int slot = largest; slot < (focus + 1) * domains.size; slot++) {
            largest = state.share[slot] > state.share[largest] ? slot : largest;
        }
        double mean = search.meanAround(focus);
        if (state.share[largest] <= part * mean) {
            return Row.NONE;
        }
        int expert = state.expertAt[largest];
        int end = domains.firstSlotOf(domains.domainOf[focus] + 1);
        int chosen = Row.NONE;
        double lowest = Double.POSITIVE_INFINITY;
        for (int slot = domains.firstSlotOf(domains.domainOf[focus]); slot < end; slot++) {
            int rank = domains.rankOfSlot[slot];
            double left = level[rank] - state.share[slot] + state.spill[slot];
            if (left < lowest && state.share[slot] + state.spill[slot] < mean / 2 && !state.holds(rank, expert)) {
                lowest = left;
                chosen = slot;
            }
        }
        search.work += domains.slots / 4;
        if (chosen != Row.NONE) {
            state.reassign(chosen, expert);
        }
        return chosen;
    }

    private boolean hasLookedEnough() {
        return copiesWeighed > COPIES_PER_CHANGE && search.hasChange();
    }

    /** Returns the greatest. */
    private double measureRelief(int focus) {
        double most = 0;
        for (int index = 0; index < domains.size; index++) {
            relief[index] = reliefOfCopying(state.expertAt[focus * domains.size + index]);
            most = relief[index] > most ? relief[index] : most;
        }
        return most;
    }

    /** The penalty taken off an expert's holders by one more copy. */
    private double reliefOfCopying(int expert) {
        if (reliefKnownAt[expert] != changes) {
            reliefKnownAt[expert] = changes;
            reliefOf[expert] = -penaltyAdded(expert, state.copies[expert] + 1);
        }
        return reliefOf[expert];
    }

    /** The penalty put on an expert's other holders by dropping this copy. */
    private double burdenOfDropping(int dropped) {
        int expert = state.expertAt[dropped];
        int fewer = state.copies[expert] - 1;
        search.work += 4;
        if (fewer == 1) {
            int first = state.firstSlot[expert];
            return penaltyAddedAt(first == dropped ? state.nextSlot[first] : first, expert, 1);
        }
        if (burdenKnownAt[expert] != changes) {
            burdenKnownAt[expert] = changes;
            burdenOf[expert] = penaltyAdded(expert, fewer);
        }
        return burdenOf[expert] - penaltyAddedAt(dropped, expert, fewer);
    }

    private double penaltyAdded(int expert, int copies) {
        double sum = 0;
        for (int slot = state.firstSlot[expert]; slot != Row.NONE; slot = state.nextSlot[slot]) {
            sum += penaltyAddedAt(slot, expert, copies);
        }
        search.work += 3L * state.copies[expert];
        return sum;
    }

    private double penaltyAddedAt(int slot, int expert, int copies) {
        int rank = domains.rankOfSlot[slot];
        double from = domains.fraction[state.copies[expert]];
        return search.penalty(search.levelIf(rank, expert, from, domains.fraction[copies], expert, 0, 0))
                - search.penalty(level[rank]);
    }

    /** The gain elsewhere is an estimate: it is wrong for a rank that holds both experts. */
    private void offer(int slot, int expert, double gainElsewhere) {
        int rank = domains.rankOfSlot[slot];
        int evicted = state.expertAt[slot];
        double lost = state.part[slot];
        double gained = domains.fraction[state.copies[expert] + 1];
        search.work += 4;
        double gainHere =
                search.penalty(level[rank]) - search.penalty(search.levelIf(rank, evicted, lost, 0, expert, 0, gained));
        if (gainHere + gainElsewhere <= search.toBeat(slot) || slot == search.frozen || state.holds(rank, expert)) {
            return;
        }
        copiesWeighed += domains.equalShares
                ? Math.min(state.copies[evicted], state.copies[expert])
                : state.copies[evicted] + state.copies[expert];
        double gain = domains.equalShares
                ? gainHere + gainElsewhere + gainOnSharedRanks(slot, expert)
                : resharing.gainOfReassigning(slot, expert);
        search.offerReassignment(
                slot, expert, gain / search.cost(state.refillCost[slot], onlyOnOtherNodes(expert, rank)));
    }

    /** What the estimate misses on the other ranks that hold both experts, whose two changes partly cancel. */
    private double gainOnSharedRanks(int reassigned, int expert) {
        int evicted = state.expertAt[reassigned];
        int fewer = state.copies[evicted] - 1;
        int more = state.copies[expert] + 1;
        int rarer = fewer < more ? evicted : expert;
        double[] fraction = domains.fraction;
        double gain = 0;
        for (int slot = state.firstSlot[rarer]; slot != Row.NONE; slot = state.nextSlot[slot]) {
            int rank = domains.rankOfSlot[slot];
            if (state.holds(rank, rarer == evicted ? expert : evicted)) {
                double both = search.levelIf(
                        rank,
                        evicted,
                        fraction[fewer + 1],
                        fraction[fewer],
                        expert,
                        fraction[more - 1],
                        fraction[more]);
                double apart = penaltyAddedAt(slot, evicted, fewer) + penaltyAddedAt(slot, expert, more);
                gain += apart - (search.penalty(both) - search.penalty(level[rank]));
            }
        }
        search.work += (long) domains.size * state.copies[rarer];
        return gain;
    }

    private boolean onlyOnOtherNodes(int expert, int rank) {
        for (int slot = state.firstSlot[expert]; slot != Row.NONE; slot = state.nextSlot[slot]) {
            if (!search.acrossNodes(rank, domains.rankOfSlot[slot])) {
                return false;
            }
        }
        return true;
    }
}

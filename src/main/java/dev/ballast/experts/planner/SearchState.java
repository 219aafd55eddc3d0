package dev.ballast.experts.planner;

import java.util.Arrays;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/** One layer's placement while a search changes it. It keeps loads and moves current, and can go back. */
final class SearchState {
    static final int END = -1;

    final RankDomains domains;
    final double[] weight;
    final int[] expertAt;
    final int[] copies;
    /** An expert's slots are a linked list in ascending order, from its first slot to {@link #END}. */
    final int[] firstSlot;

    final int[] nextSlot;
    /** The part of its expert's tokens that each slot gets. */
    final double[] part;
    /** The load in each slot. */
    final double[] share;
    /** The load on each rank. */
    final double[] load;

    final ShareOrder byShare;
    /** What each of an expert's other copies would gain if the one in this slot were dropped; infinite for the last. */
    final double[] spill;
    /** The moves that refilling a slot would add: 1, or 0 if it has been refilled already. */
    final int[] refillCost;
    /** The slots that have been refilled, one for each move. */
    final SlotSet refilled;
    /** For each domain, the slots whose experts have other copies. */
    final SlotSet[] spares;

    private final int @Nullable [] live;
    private final Copies reshared;
    private final int[] changedSlots;
    private int heaviest = END;
    /** Pairs of a slot and the expert that it lost, oldest first. */
    private int[] journal = new int[256];

    private int journalSize;

    /** Takes over a valid row. Moves are counted against {@code live}, if there is one. */
    SearchState(RankDomains domains, double[] weight, int[] row, int @Nullable [] live) {
        this.domains = domains;
        this.weight = weight;
        this.live = live;
        expertAt = row;
        copies = new int[weight.length];
        firstSlot = new int[weight.length];
        Arrays.fill(firstSlot, END);
        nextSlot = new int[row.length];
        part = new double[row.length];
        share = new double[row.length];
        refillCost = new int[row.length];
        refilled = new SlotSet(0, row.length);
        spares = new SlotSet[domains.domains()];
        Arrays.setAll(spares, domain -> new SlotSet(domains.firstSlotOf(domain), domains.firstSlotOf(domain + 1)));
        spill = new double[row.length];
        load = new double[domains.ranks];
        for (int slot = row.length - 1; slot >= 0; slot--) {
            link(slot, row[slot]);
        }
        reshared = new Copies(this);
        changedSlots = new int[domains.ranks + 1];
        for (int slot = 0; slot < row.length; slot++) {
            if (domains.equalShares) {
                part[slot] = domains.fraction[copies[row[slot]]];
            } else if (firstSlot[row[slot]] == slot) {
                divide(row[slot]);
            }
        }
        for (int rank = 0; rank < domains.ranks; rank++) {
            double sum = 0;
            for (int slot = rank * domains.size; slot < (rank + 1) * domains.size; slot++) {
                share[slot] = weight[row[slot]] * part[slot];
                spill[slot] = spillOf(row[slot]);
                spares[domains.domainOf[rank]].set(slot, copies[row[slot]] > 1);
                sum += share[slot];
            }
            load[rank] = sum;
        }
        byShare = new ShareOrder(domains, share);
    }

    boolean countsMoves() {
        return live != null;
    }

    int moves() {
        return refilled.size();
    }

    int heaviest() {
        if (heaviest == END) {
            double peak = Double.NEGATIVE_INFINITY;
            for (int rank = 0; rank < load.length; rank++) {
                if (load[rank] > peak) {
                    peak = load[rank];
                    heaviest = rank;
                }
            }
        }
        return heaviest;
    }

    double peak() {
        return load[heaviest()];
    }

    double heaviestDomainMean() {
        double heaviest = 0;
        for (int domain = 0; domain < domains.domains(); domain++) {
            heaviest = Math.max(heaviest, domainMean(domain));
        }
        return heaviest;
    }

    double domainMean(int domain) {
        double sum = 0;
        for (int rank = domains.domainStart[domain]; rank < domains.domainStart[domain + 1]; rank++) {
            sum += load[rank];
        }
        return sum / domains.ranksIn(domain);
    }

    /** It looks through the expert's copies or the rank's slots, whichever are fewer. */
    boolean holds(int rank, int expert) {
        if (copies[expert] > domains.size) {
            return domains.holds(expertAt, rank, expert);
        }
        int slot = firstSlot[expert];
        while (slot != END && domains.rankOfSlot[slot] != rank) {
            slot = nextSlot[slot];
        }
        return slot != END;
    }

    boolean canSwap(int slot, int other) {
        return !holds(domains.rankOfSlot[slot], expertAt[other]) && !holds(domains.rankOfSlot[other], expertAt[slot]);
    }

    void swap(int slot, int other) {
        int expert = expertAt[slot];
        int otherExpert = expertAt[other];
        record(slot);
        record(other);
        unlink(slot);
        unlink(other);
        link(slot, otherExpert);
        link(other, expert);
        double moved = share[slot];
        reweigh(slot, share[other]);
        reweigh(other, moved);
        byShare.swap(slot, other);
        double movedPart = part[slot];
        part[slot] = part[other];
        part[other] = movedPart;
        if (swapReshares(slot, other)) {
            reshare(expert);
            reshare(otherExpert);
        }
    }

    /** Whether the swap may change the shares of its experts' copies, and not just carry them along. */
    boolean swapReshares(int slot, int other) {
        return !domains.equalShares && copies[expertAt[slot]] + copies[expertAt[other]] > 2;
    }

    /** How the moves would change if this slot held that expert: by -1, 0 or 1. */
    int movesAdded(int slot, int expert) {
        return (isMove(slot, expert) ? 1 : 0) - (1 - refillCost[slot]);
    }

    /** What the live row has in one of the rank's slots. */
    int formerExpertOn(int rank, int index) {
        return live == null ? Placements.EMPTY : live[rank * domains.size + index];
    }

    /** Gives a spare copy's slot to another expert. */
    void reassign(int slot, int expert) {
        record(slot);
        replace(slot, expert);
    }

    /** Names the present state, for {@link #undoTo} and {@link #rowAt}. */
    int mark() {
        return journalSize;
    }

    /** Hears each slot whose expert or share may have changed since the mark, perhaps more than once. */
    void forEachChangedSlot(int mark, IntConsumer changed) {
        for (int entry = mark; entry < journalSize; entry += 2) {
            for (int expert : new int[] {journal[entry + 1], expertAt[journal[entry]]}) {
                for (int slot = firstSlot[expert]; slot != END; slot = nextSlot[slot]) {
                    changed.accept(slot);
                }
            }
        }
    }

    /** Voids all marks, to save their memory. */
    void forget() {
        journalSize = 0;
    }

    void undoTo(int mark) {
        while (journalSize > mark) {
            journalSize -= 2;
            replace(journal[journalSize], journal[journalSize + 1]);
        }
    }

    int[] rowAt(int mark) {
        int[] row = expertAt.clone();
        for (int entry = journalSize - 2; entry >= mark; entry -= 2) {
            row[journal[entry]] = journal[entry + 1];
        }
        return row;
    }

    private void record(int slot) {
        if (journalSize == journal.length) {
            journal = Arrays.copyOf(journal, 2 * journalSize);
        }
        journal[journalSize++] = slot;
        journal[journalSize++] = expertAt[slot];
    }

    private void replace(int slot, int expert) {
        int evicted = expertAt[slot];
        unlink(slot);
        link(slot, expert);
        reshare(evicted);
        reshare(expert);
    }

    private void link(int slot, int expert) {
        expertAt[slot] = expert;
        copies[expert]++;
        int previous = END;
        int next = firstSlot[expert];
        while (next != END && next < slot) {
            previous = next;
            next = nextSlot[next];
        }
        nextSlot[slot] = next;
        if (previous == END) {
            firstSlot[expert] = slot;
        } else {
            nextSlot[previous] = slot;
        }
        boolean isMove = isMove(slot, expert);
        refillCost[slot] = isMove ? 0 : 1;
        refilled.set(slot, isMove);
    }

    private boolean isMove(int slot, int expert) {
        return live != null && live[slot] != expert && !domains.holds(live, domains.rankOfSlot[slot], expert);
    }

    private void unlink(int slot) {
        int expert = expertAt[slot];
        copies[expert]--;
        if (firstSlot[expert] == slot) {
            firstSlot[expert] = nextSlot[slot];
            return;
        }
        int previous = firstSlot[expert];
        while (nextSlot[previous] != slot) {
            previous = nextSlot[previous];
        }
        nextSlot[previous] = nextSlot[slot];
    }

    private void reshare(int expert) {
        if (!domains.equalShares) {
            divide(expert);
        }
        int count = 0;
        for (int slot = firstSlot[expert]; slot != END; slot = nextSlot[slot]) {
            if (domains.equalShares) {
                part[slot] = domains.fraction[copies[expert]];
            }
            reweigh(slot, weight[expert] * part[slot]);
            changedSlots[count++] = slot;
        }
        byShare.update(changedSlots, count, share);
    }

    private void divide(int expert) {
        reshared.read(expert);
        for (int copy = 0; copy < reshared.count; copy++) {
            part[reshared.slots[copy]] = reshared.parts[copy];
        }
    }

    private void reweigh(int slot, double newShare) {
        int rank = domains.rankOfSlot[slot];
        load[rank] += newShare - share[slot];
        share[slot] = newShare;
        spill[slot] = spillOf(expertAt[slot]);
        spares[domains.domainOf[rank]].set(slot, copies[expertAt[slot]] > 1);
        heaviest = END;
    }

    private double spillOf(int expert) {
        int count = copies[expert];
        return count == 1
                ? Double.POSITIVE_INFINITY
                : weight[expert] * (domains.fraction[count - 1] - domains.fraction[count]);
    }
}

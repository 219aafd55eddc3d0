package dev.ballast.experts.planner.balance;

import dev.ballast.experts.planner.layer.Copies;
import dev.ballast.experts.planner.layer.RankDomains;
import dev.ballast.experts.planner.layer.Row;
import dev.ballast.experts.planner.layer.SlotSet;
import java.util.Arrays;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/** A row that keeps each slot's and rank's load current, and can go back. */
public final class LoadedRow extends Row {

    public final double[] weight;

    /** The part of its expert's tokens that each slot gets. */
    public final double[] part;
    /** The load in each slot. */
    public final double[] share;
    /** The load on each rank. */
    final double[] load;

    final ShareOrder byShare;
    /** What each of an expert's other copies would gain if the one in this slot were dropped; infinite for the last. */
    final double[] spill;

    /** For each domain, the slots whose experts have other copies. */
    final SlotSet[] spares;

    private final Copies reshared;
    private final int[] changedSlots;
    private int heaviest = NONE;

    public LoadedRow(RankDomains domains, double[] weight, int[] row, int @Nullable [] live) {
        super(domains, weight.length, row, live);
        this.weight = weight;

        part = new double[row.length];
        share = new double[row.length];

        spares = new SlotSet[domains.domains()];
        Arrays.setAll(spares, domain -> new SlotSet(domains.firstSlotOf(domain), domains.firstSlotOf(domain + 1)));
        spill = new double[row.length];
        load = new double[domains.ranks];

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

    public int heaviest() {
        if (heaviest == NONE) {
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

    public double peak() {
        return load[heaviest()];
    }

    public double heaviestDomainMean() {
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

    @Override
    public void swap(int slot, int other) {
        int expert = expertAt[slot];
        int otherExpert = expertAt[other];
        super.swap(slot, other);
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

    @Override
    public void reassign(int slot, int expert) {
        int evicted = expertAt[slot];
        super.reassign(slot, expert);
        reshare(evicted);
        reshare(expert);
    }

    /** Hears each slot whose expert or share may have changed since the mark, perhaps more than once. */
    void forEachChangedSlot(int mark, IntConsumer changed) {
        for (int entry = mark; entry < journalSize; entry += 2) {
            for (int expert : new int[] {journal[entry + 1], expertAt[journal[entry]]}) {
                for (int slot = firstSlot[expert]; slot != NONE; slot = nextSlot[slot]) {
                    changed.accept(slot);
                }
            }
        }
    }

    void undoTo(int mark) {
        while (journalSize > mark) {
            journalSize -= 2;
            int slot = journal[journalSize];
            int evicted = expertAt[slot];
            unlink(slot);
            link(slot, journal[journalSize + 1]);
            reshare(evicted);
            reshare(expertAt[slot]);
        }
    }

    private void reshare(int expert) {
        if (!domains.equalShares) {
            divide(expert);
        }
        int count = 0;
        for (int slot = firstSlot[expert]; slot != NONE; slot = nextSlot[slot]) {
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
        heaviest = NONE;
    }

    private double spillOf(int expert) {
        int count = copies[expert];
        return count == 1
                ? Double.POSITIVE_INFINITY
                : weight[expert] * (domains.fraction[count - 1] - domains.fraction[count]);
    }
}

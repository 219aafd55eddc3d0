package dev.ballast.experts.planner.balance;

import dev.ballast.experts.planner.layer.RankDomains;
import dev.ballast.experts.planner.start.Packing;
import java.util.Arrays;

/**
 * A layer's slots by rising load, domain by domain. A swap helps only if its two slots differ by less than their ranks
 * do, so a slot's candidates are its near neighbours here.
 */
final class ShareOrder {
    /** A far place is first looked for in leaps of so many positions. */
    static final int LEAP = 16;

    final int[] slotAt;
    final double[] shareAt;
    final int[] positionOf;
    private final RankDomains domains;

    ShareOrder(RankDomains domains, double[] share) {
        this.domains = domains;
        slotAt = new int[share.length];
        shareAt = new double[share.length];
        positionOf = new int[share.length];
        int[] end = new int[domains.domains()];
        for (int domain = 0; domain < end.length; domain++) {
            end[domain] = domains.firstSlotOf(domain + 1);
        }
        for (int slot : Packing.heaviestFirst(share)) {
            seat(slot, share[slot], --end[domains.domainOf[domains.rankOfSlot[slot]]]);
        }
    }

    /** Two slots of one domain have exchanged their loads. */
    void swap(int slot, int other) {
        int position = positionOf[slot];
        seat(slot, shareAt[positionOf[other]], positionOf[other]);
        seat(other, shareAt[position], position);
    }

    /**
     * The first so many of these slots, an expert's copies, have new shares. Those that are nearest to their new place go
     * first, or each would pass all the others. It reorders {@code slots}.
     */
    void update(int[] slots, int count, double[] share) {
        for (int index = 0; index < count; index++) {
            slots[index] = positionOf[slots[index]];
        }
        Arrays.sort(slots, 0, count);
        for (int index = 0; index < count; index++) {
            slots[index] = slotAt[slots[index]];
        }
        for (int index = 0; index < count; index++) {
            if (share[slots[index]] < shareAt[positionOf[slots[index]]]) {
                reseat(slots[index], share[slots[index]]);
            }
        }
        for (int index = count - 1; index >= 0; index--) {
            reseat(slots[index], share[slots[index]]);
        }
    }

    private void reseat(int slot, double share) {
        int domain = domains.domainOf[domains.rankOfSlot[slot]];
        int from = positionOf[slot];
        int at = placeAbove(from, domains.firstSlotOf(domain + 1) - 1, share);
        if (at > from) {
            shift(from + 1, from, at - from);
        } else {
            at = placeBelow(from, domains.firstSlotOf(domain), share);
            shift(at, at + 1, from - at);
        }
        seat(slot, share, at);
    }

    private int placeAbove(int from, int last, double share) {
        int at = from;
        while (at + LEAP <= last && shareAt[at + LEAP] < share) {
            at += LEAP;
        }
        while (at < last && shareAt[at + 1] < share) {
            at++;
        }
        return at;
    }

    private int placeBelow(int from, int first, double share) {
        int at = from;
        while (at - LEAP >= first && shareAt[at - LEAP] > share) {
            at -= LEAP;
        }
        while (at > first && shareAt[at - 1] > share) {
            at--;
        }
        return at;
    }

    private void shift(int from, int to, int count) {
        System.arraycopy(slotAt, from, slotAt, to, count);
        System.arraycopy(shareAt, from, shareAt, to, count);
        for (int position = to; position < to + count; position++) {
            positionOf[slotAt[position]] = position;
        }
    }

    private void seat(int slot, double share, int position) {
        slotAt[position] = slot;
        shareAt[position] = share;
        positionOf[slot] = position;
    }
}

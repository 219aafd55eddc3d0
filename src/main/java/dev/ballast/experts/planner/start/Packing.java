package dev.ballast.experts.planner.start;

import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.layer.MinHeap;
import dev.ballast.experts.planner.layer.RankDomains;
import java.util.Arrays;

/** The greedy start of a fresh plan: copies go, heaviest first, to the lightest rank that has room. */
public final class Packing {
    private static final int RADIX = 256;

    private final RankDomains domains;
    private final double[] share;
    private final int[] row;
    private final int[] filled;
    private final double[] load;
    private final MinHeap open;

    private Packing(RankDomains domains, double[] share) {
        this.domains = domains;
        this.share = share;
        row = new int[domains.slots];
        Arrays.fill(row, Placements.EMPTY);
        filled = new int[domains.ranks];
        load = new double[domains.ranks];
        open = new MinHeap(domains.ranks);
        for (int rank = 0; rank < domains.ranks; rank++) {
            open.add(rank, 0);
        }
    }

    public static int[] pack(RankDomains domains, Replication replication) {
        Packing packing = new Packing(domains, replication.share);
        for (int expert : heaviestFirst(replication.share)) {
            if (replication.copies[expert] == 1) {
                packing.placeOne(expert);
            } else {
                packing.placeApart(expert, replication.copies[expert]);
            }
        }
        return packing.row;
    }

    /** Indices by falling value, told apart to five digits. It is a radix sort on the leading bits of a float. */
    public static int[] heaviestFirst(double[] values) {
        int[] keys = new int[values.length];
        int[] order = new int[values.length];
        for (int index = 0; index < values.length; index++) {
            keys[index] = ~Float.floatToRawIntBits((float) values[index]);
            order[index] = index;
        }
        int[] sorted = new int[values.length];
        int[] next = new int[RADIX];
        for (int shift = 7; shift < 31; shift += 8) {
            Arrays.fill(next, 0);
            for (int key : keys) {
                next[(key >> shift) & (RADIX - 1)]++;
            }
            int start = 0;
            for (int digit = 0; digit < RADIX; digit++) {
                int count = next[digit];
                next[digit] = start;
                start += count;
            }
            for (int index : order) {
                sorted[next[(keys[index] >> shift) & (RADIX - 1)]++] = index;
            }
            int[] unsorted = order;
            order = sorted;
            sorted = unsorted;
        }
        return order;
    }

    private void placeOne(int expert) {
        int rank = open.top();
        append(rank, expert);
        if (filled[rank] == domains.size) {
            open.removeTop();
        } else {
            open.rekeyTop(load[rank]);
        }
    }

    private void placeApart(int expert, int copies) {
        int[] takers = new int[copies];
        int taken = 0;
        while (taken < copies && !open.isEmpty()) {
            takers[taken] = open.removeTop();
            append(takers[taken++], expert);
        }
        int roomy = 0;
        for (int left = copies - taken; left > 0; left--) {
            while (filled[takers[roomy]] == domains.size) {
                roomy++;
            }
            displaceInto(takers[roomy], expert);
        }
        for (int index = 0; index < taken; index++) {
            if (filled[takers[index]] < domains.size) {
                open.add(takers[index], load[takers[index]]);
            }
        }
    }

    /** Every rank with room holds the expert already, so a full one takes it and hands over one of its own. */
    private void displaceInto(int roomy, int expert) {
        int full = 0;
        while (domains.holds(row, full, expert)) {
            full++;
        }
        int slot = (full + 1) * domains.size - 1;
        while (domains.holds(row, roomy, row[slot])) {
            slot--;
        }
        append(roomy, row[slot]);
        row[slot] = expert;
    }

    private void append(int rank, int expert) {
        row[rank * domains.size + filled[rank]++] = expert;
        load[rank] += share[expert];
    }
}

package dev.ballast.experts.planner.start;

import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.layer.MinHeap;
import dev.ballast.experts.planner.layer.RankDomains;

/**
 * Makes a live row valid with the fewest moves: one for each slot that is empty, holds a second copy or lies outside
 * its expert's domain, and one for each expert without a copy that those slots cannot take.
 */
public final class Repair {
    private final RankDomains domains;
    private final double[] weight;
    private final int[] row;
    private final int[] copies;
    private final int[] empty;
    private final double[] load;

    private Repair(RankDomains domains, double[] weight, int[] live) {
        this.domains = domains;
        this.weight = weight;
        row = live.clone();
        copies = new int[weight.length];
        empty = new int[domains.ranks];
        load = new double[domains.ranks];
    }

    public static int[] mend(RankDomains domains, double[] weight, int[] live, int[] domainOfExpert) {
        Repair repair = new Repair(domains, weight, live);
        if (repair.clearMisfits(domainOfExpert)) {
            int[][] members = Placements.slotsByExpert(domainOfExpert, domains.domains());
            for (int domain = 0; domain < members.length; domain++) {
                repair.refill(members[domain], domains.domainStart[domain], domains.domainStart[domain + 1]);
            }
        }
        return repair.row;
    }

    /** Returns whether anything is left to do. */
    private boolean clearMisfits(int[] domainOfExpert) {
        int[] seenBelowRank = new int[weight.length];
        int present = 0;
        boolean gaps = false;
        for (int slot = 0; slot < row.length; slot++) {
            int rank = domains.rankOfSlot[slot];
            int expert = row[slot];
            if (expert == Placements.EMPTY
                    || seenBelowRank[expert] == rank + 1
                    || domainOfExpert[expert] != domains.domainOf[rank]) {
                row[slot] = Placements.EMPTY;
                empty[rank]++;
                gaps = true;
            } else {
                seenBelowRank[expert] = rank + 1;
                present += copies[expert]++ == 0 ? 1 : 0;
            }
        }
        return gaps || present < weight.length;
    }

    private void refill(int[] experts, int firstRank, int endRank) {
        MinHeap missing = new MinHeap(experts.length);
        int shortfall = 0;
        for (int expert : experts) {
            if (copies[expert] == 0) {
                missing.add(expert, -weight[expert]);
                shortfall++;
            }
        }
        for (int rank = firstRank; rank < endRank; rank++) {
            shortfall -= empty[rank];
        }
        if (shortfall > 0) {
            evictSpares(experts, shortfall);
        }
        weigh(firstRank, endRank);
        MinHeap open = new MinHeap(endRank - firstRank);
        for (int rank = firstRank; rank < endRank; rank++) {
            reopen(open, rank);
        }
        while (!missing.isEmpty()) {
            fill(open, missing.removeTop());
        }
        addSpares(experts, open);
    }

    /** Drops the copies that are missed least, from ranks that have lost none yet where it can. */
    private void evictSpares(int[] experts, int count) {
        int[][] slots = Placements.slotsByExpert(row, weight.length);
        MinHeap leastMissed = new MinHeap(experts.length);
        for (int expert : experts) {
            if (copies[expert] > 1) {
                leastMissed.add(expert, weight[expert] / (copies[expert] - 1));
            }
        }
        for (int evicted = 0; evicted < count; evicted++) {
            int expert = leastMissed.removeTop();
            int chosen = -1;
            for (int slot : slots[expert]) {
                if (row[slot] == expert
                        && (chosen < 0 || empty[domains.rankOfSlot[slot]] < empty[domains.rankOfSlot[chosen]])) {
                    chosen = slot;
                }
            }
            row[chosen] = Placements.EMPTY;
            empty[domains.rankOfSlot[chosen]]++;
            if (--copies[expert] > 1) {
                leastMissed.add(expert, weight[expert] / (copies[expert] - 1));
            }
        }
    }

    private void addSpares(int[] experts, MinHeap open) {
        MinHeap heaviest = new MinHeap(experts.length);
        for (int expert : experts) {
            heaviest.add(expert, -weight[expert] / copies[expert]);
        }
        int[] passed = new int[domains.size];
        while (!open.isEmpty()) {
            int count = 0;
            while (domains.holds(row, open.top(), heaviest.top())) {
                passed[count++] = heaviest.removeTop();
            }
            int expert = heaviest.top();
            fill(open, expert);
            heaviest.rekeyTop(-weight[expert] / copies[expert]);
            while (count > 0) {
                int held = passed[--count];
                heaviest.add(held, -weight[held] / copies[held]);
            }
        }
    }

    private void weigh(int firstRank, int endRank) {
        for (int slot = firstRank * domains.size; slot < endRank * domains.size; slot++) {
            if (row[slot] != Placements.EMPTY) {
                load[domains.rankOfSlot[slot]] += weight[row[slot]] / copies[row[slot]];
            }
        }
    }

    private void fill(MinHeap open, int expert) {
        int rank = open.removeTop();
        int slot = rank * domains.size;
        while (row[slot] != Placements.EMPTY) {
            slot++;
        }
        row[slot] = expert;
        load[rank] += weight[expert] / ++copies[expert];
        empty[rank]--;
        reopen(open, rank);
    }

    private void reopen(MinHeap open, int rank) {
        if (empty[rank] > 0) {
            open.add(rank, load[rank]);
        }
    }
}

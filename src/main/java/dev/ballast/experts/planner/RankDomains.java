package dev.ballast.experts.planner;

import java.util.Arrays;
import java.util.Set;

/**
 * The ranks that can hold experts, renumbered without the dead ones. They are cut into domains, and all copies of an
 * expert stay in one domain: a node when groups are tied, and otherwise the whole job.
 */
final class RankDomains {
    final int ranks;
    /** The slots of one rank. */
    final int size;

    final int slots;
    final int[] rankOfSlot;
    final int[] nodeOf;
    final int[] domainOf;
    /** Each domain's first rank, and then the number of ranks. */
    final int[] domainStart;
    /** 1 / copies, since the search would otherwise spend much of its time dividing. */
    final double[] fraction;

    private final int[] originalRank;

    private RankDomains(int[] originalRank, int size, int ranksPerNode, boolean tied) {
        this.originalRank = originalRank;
        this.ranks = originalRank.length;
        this.size = size;
        this.slots = ranks * size;
        rankOfSlot = new int[slots];
        nodeOf = new int[ranks];
        domainOf = new int[ranks];
        int[] starts = new int[ranks + 1];
        int domain = 0;
        for (int rank = 0; rank < ranks; rank++) {
            Arrays.fill(rankOfSlot, rank * size, (rank + 1) * size, rank);
            nodeOf[rank] = originalRank[rank] / ranksPerNode;
            if (tied && rank > 0 && nodeOf[rank] != nodeOf[rank - 1]) {
                starts[++domain] = rank;
            }
            domainOf[rank] = domain;
        }
        starts[domain + 1] = ranks;
        domainStart = Arrays.copyOf(starts, domain + 2);
        fraction = new double[ranks + 2];
        for (int copies = 1; copies < fraction.length; copies++) {
            fraction[copies] = 1.0 / copies;
        }
    }

    static RankDomains of(Shape shape, Set<Integer> deadRanks, boolean tied) {
        int[] alive = new int[shape.ranks()];
        int count = 0;
        for (int rank = 0; rank < shape.ranks(); rank++) {
            if (!deadRanks.contains(rank)) {
                alive[count++] = rank;
            }
        }
        return new RankDomains(Arrays.copyOf(alive, count), shape.slotsPerRank(), shape.ranksPerNode(), tied);
    }

    int domains() {
        return domainStart.length - 1;
    }

    int ranksIn(int domain) {
        return domainStart[domain + 1] - domainStart[domain];
    }

    int firstSlotOf(int domain) {
        return domainStart[domain] * size;
    }

    /** One domain as a job of its own. */
    RankDomains only(int domain) {
        int[] members = Arrays.copyOfRange(originalRank, domainStart[domain], domainStart[domain + 1]);
        return new RankDomains(members, size, Integer.MAX_VALUE, false);
    }

    /** The part of a placement's row that lies on these ranks. Ranks that it lacks are empty. */
    int[] narrow(int[] row) {
        int[] narrowed = new int[slots];
        Arrays.fill(narrowed, Placements.EMPTY);
        for (int rank = 0; rank < ranks && originalRank[rank] * size < row.length; rank++) {
            System.arraycopy(row, originalRank[rank] * size, narrowed, rank * size, size);
        }
        return narrowed;
    }

    /** The reverse of {@link #narrow}: dead ranks come back, empty. */
    int[] widen(int[] row, int allSlots) {
        if (allSlots == slots) {
            return row;
        }
        int[] widened = new int[allSlots];
        Arrays.fill(widened, Placements.EMPTY);
        for (int rank = 0; rank < ranks; rank++) {
            System.arraycopy(row, rank * size, widened, originalRank[rank] * size, size);
        }
        return widened;
    }

    boolean holds(int[] row, int rank, int expert) {
        return Placements.holds(row, rank * size, (rank + 1) * size, expert);
    }
}

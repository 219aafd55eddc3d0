package dev.ballast.experts.planner.layer;

import dev.ballast.experts.planner.Dispatch;
import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.Shape;
import dev.ballast.experts.planner.dispatch.Senders;
import java.util.Arrays;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * The ranks that can hold experts, renumbered without the dead ones. They are cut into domains, and all copies of an
 * expert stay in one domain: a node when groups are tied, and otherwise the whole job.
 */
public final class RankDomains {
    public final int ranks;
    /** The slots of one rank. */
    public final int size;

    public final int slots;
    public final int[] rankOfSlot;
    public final int[] nodeOf;
    public final int[] domainOf;
    /** Each domain's first rank, and then the number of ranks. */
    public final int[] domainStart;
    /** 1 / copies, since the search would otherwise spend much of its time dividing. */
    public final double[] fraction;

    public final int[] originalRank;
    /** For each rank, the first on its node and the one after the last. */
    public final int[] nodeStart;

    public final int[] nodeEnd;
    public final Senders senders;
    /** Whether an expert's copies get equal shares wherever they are. */
    public final boolean equalShares;

    private RankDomains(Senders senders, int size, boolean tied) {
        this.senders = senders;
        this.originalRank = senders.ranks;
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
            nodeOf[rank] = senders.nodeOf[originalRank[rank]];
            if (tied && rank > 0 && nodeOf[rank] != nodeOf[rank - 1]) {
                starts[++domain] = rank;
            }
            domainOf[rank] = domain;
        }
        starts[domain + 1] = ranks;
        domainStart = Arrays.copyOf(starts, domain + 2);
        nodeStart = new int[ranks];
        nodeEnd = new int[ranks];
        for (int rank = 0; rank < ranks; rank++) {
            nodeStart[rank] = rank > 0 && nodeOf[rank] == nodeOf[rank - 1] ? nodeStart[rank - 1] : rank;
            nodeEnd[rank] = nodeStart[rank] + senders.onNode[nodeOf[rank]];
        }
        boolean withinNodes = tied || nodeEnd[0] == ranks;
        equalShares = senders.shareEqually() || (senders.dispatch == Dispatch.NEAREST && withinNodes);
        fraction = new double[ranks + 2];
        for (int copies = 1; copies < fraction.length; copies++) {
            fraction[copies] = 1.0 / copies;
        }
    }

    public static RankDomains of(Shape shape, Set<Integer> deadRanks, Dispatch dispatch, int batch) {
        int[] alive = new int[shape.ranks()];
        int count = 0;
        for (int rank = 0; rank < shape.ranks(); rank++) {
            if (!deadRanks.contains(rank)) {
                alive[count++] = rank;
            }
        }
        Senders senders =
                new Senders(dispatch, Arrays.copyOf(alive, count), shape.ranks(), shape.ranksPerNode(), batch);
        return new RankDomains(senders, shape.slotsPerRank(), false);
    }

    /** These ranks with each node as a domain. */
    public RankDomains tied() {
        return new RankDomains(senders, size, true);
    }

    /** The first slot of each rank, or of each node, and then the number of slots. */
    public int[] firstSlots(boolean ofNodes) {
        return IntStream.rangeClosed(0, ranks)
                .filter(rank -> !ofNodes || rank == ranks || nodeStart[rank] == rank)
                .map(rank -> rank * size)
                .toArray();
    }

    public int domains() {
        return domainStart.length - 1;
    }

    public int ranksIn(int domain) {
        return domainStart[domain + 1] - domainStart[domain];
    }

    public int firstSlotOf(int domain) {
        return domainStart[domain] * size;
    }

    /** One domain as a job of its own, in which copies share equally. */
    RankDomains only(int domain) {
        int count = ranksIn(domain);
        return new RankDomains(
                new Senders(Dispatch.EVEN, IntStream.range(0, count).toArray(), count, count, 0), size, false);
    }

    /** The part of a placement's row that lies on these ranks. Ranks that it lacks are empty. */
    public int[] narrow(int[] row) {
        int[] narrowed = new int[slots];
        Arrays.fill(narrowed, Placements.EMPTY);
        for (int rank = 0; rank < ranks && originalRank[rank] * size < row.length; rank++) {
            System.arraycopy(row, originalRank[rank] * size, narrowed, rank * size, size);
        }
        return narrowed;
    }

    /** The reverse of {@link #narrow}: dead ranks come back, empty. */
    public int[] widen(int[] row, int allSlots) {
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

    public boolean holds(int[] row, int rank, int expert) {
        return Placements.holds(row, rank * size, (rank + 1) * size, expert);
    }
}

package dev.ballast.experts.planner;

import java.util.Arrays;
import java.util.stream.IntStream;

/**
 * The ranks that send tokens, each as many as the others, and the copies that a dispatch sends them to. Ranks are
 * numbered as in the placement. An expert's copies are given by their ranks, in ascending order.
 */
final class Senders {
    /** A sender that the dispatch does not bind to one copy. */
    static final int FREE = -1;

    final Dispatch dispatch;
    /** The ranks that are alive, in ascending order. */
    final int[] ranks;

    final int[] nodeOf;
    final int[] onNode;

    private final int[] dead;

    Senders(Dispatch dispatch, int[] alive, int allRanks, int ranksPerNode) {
        this.dispatch = dispatch;
        ranks = alive;
        nodeOf = new int[allRanks];
        Arrays.setAll(nodeOf, rank -> rank / ranksPerNode);
        onNode = new int[nodeOf[allRanks - 1] + 1];
        for (int rank : alive) {
            onNode[nodeOf[rank]]++;
        }
        dead = IntStream.range(0, allRanks)
                .filter(rank -> Arrays.binarySearch(alive, rank) < 0)
                .toArray();
    }

    /** The row may have another number of ranks than the shape. One whose slots are all empty is dead. */
    static Senders of(Shape shape, Dispatch dispatch, int[] row) {
        int size = shape.slotsPerRank();
        int[] alive = IntStream.range(0, row.length / size)
                .filter(rank -> Placements.inUse(row, rank * size, size))
                .toArray();
        return new Senders(dispatch, alive, row.length / size, shape.ranksPerNode());
    }

    /** The rank of each copy of each expert. */
    static int[][] holders(Shape shape, int[] row) {
        int[][] holders = Placements.slotsByExpert(row, shape.experts());
        for (int[] copies : holders) {
            Arrays.setAll(copies, copy -> copies[copy] / shape.slotsPerRank());
        }
        return holders;
    }

    /** Into how many runs of tokens the dispatch cuts a step: the tokens of a run go to the same copies. */
    int groups() {
        return dispatch == Dispatch.NEAREST && onNode.length > 1 ? onNode.length : ranks.length;
    }

    /** The copy that takes all of this sender's tokens, or {@link #FREE}. */
    int choice(int sender, int[] holders, int copies) {
        if (copies == 1) {
            return 0;
        }
        return switch (dispatch) {
            case EVEN -> FREE;
            case MODULO -> sender % copies;
            case NEAREST -> nearest(sender, holders, copies);
        };
    }

    /** Writes the part of the expert's tokens that each copy gets: {@link #choice}, averaged over the senders. */
    void shares(int[] holders, int copies, double[] shares) {
        if (copies <= 1 || dispatch == Dispatch.EVEN) {
            Arrays.fill(shares, 0, copies, 1.0 / copies);
            return;
        }
        int free = dispatch == Dispatch.MODULO ? bindModulo(copies, shares) : bindNearest(holders, copies, shares);
        double each = 1.0 / ranks.length;
        double spread = (double) free / copies;
        for (int copy = 0; copy < copies; copy++) {
            shares[copy] = (shares[copy] + spread) * each;
        }
    }

    private int nearest(int sender, int[] holders, int copies) {
        int first = FREE;
        int near = 0;
        for (int copy = 0; copy < copies; copy++) {
            if (holders[copy] == sender) {
                return copy;
            }
            if (nodeOf[holders[copy]] == nodeOf[sender] && near++ == 0) {
                first = copy;
            }
        }
        return near < copies ? first : FREE;
    }

    /** These two count the senders bound to each copy, and return how many are free. */
    private int bindModulo(int copies, double[] bound) {
        for (int copy = 0; copy < copies; copy++) {
            int senders = (nodeOf.length - copy + copies - 1) / copies;
            bound[copy] = senders;
        }
        for (int rank : dead) {
            bound[rank % copies]--;
        }
        return 0;
    }

    private int bindNearest(int[] holders, int copies, double[] bound) {
        int free = ranks.length;
        for (int first = 0, end = 0; first < copies; first = end) {
            int node = nodeOf[holders[first]];
            int served = 0;
            for (; end < copies && nodeOf[holders[end]] == node; end++) {
                int own = end == first || holders[end] != holders[end - 1] ? 1 : 0;
                bound[end] = own;
                served += own;
            }
            if (end - first < copies) {
                bound[first] += onNode[node] - served;
                served = onNode[node];
            }
            free -= served;
        }
        return free;
    }
}

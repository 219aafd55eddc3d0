package dev.ballast.experts.planner.dispatch;

import dev.ballast.experts.planner.Dispatch;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.IntUnaryOperator;

/**
 * Up to 64 streams of tokens, each from one sender and each a bit of a long. The streams that a copy serves are then a
 * mask, and a rule of dispatch takes a few operations for each copy, however many senders there are.
 */
public final class Lanes {
    public final long all;
    final int[] senderOf;
    final long[] ofRank;
    final long[] ofNode;
    private final Senders senders;
    /** By the number of copies, the lanes that fall to each. They are worked out on first use. */
    private final AtomicReferenceArray<long[]> bySender;

    private final AtomicReferenceArray<long[]> byTurn;

    Lanes(Senders senders, int[] senderOf) {
        this.senders = senders;
        this.senderOf = senderOf;
        all = senderOf.length == 0 ? 0 : -1L >>> (Long.SIZE - senderOf.length);
        ofRank = new long[senders.nodeOf.length];
        ofNode = new long[senders.onNode.length];
        for (int lane = 0; lane < senderOf.length; lane++) {
            ofRank[senderOf[lane]] |= 1L << lane;
            ofNode[senders.nodeOf[senderOf[lane]]] |= 1L << lane;
        }
        bySender = new AtomicReferenceArray<>(senders.nodeOf.length + 1);
        byTurn = new AtomicReferenceArray<>(senders.nodeOf.length + 1);
    }

    public long ofRank(int rank) {
        return ofRank[rank];
    }

    public long ofNodeWith(int rank) {
        return ofNode[senders.nodeOf[rank]];
    }

    /** Writes the lanes that the dispatch binds to each copy, and returns the others, which take turns. */
    long bind(int[] holders, int copies, long[] masks) {
        if (senders.dispatch == Dispatch.MODULO) {
            System.arraycopy(dealt(bySender, copies, lane -> senderOf[lane] % copies), 0, masks, 0, copies);
            return 0;
        }
        if (senders.dispatch != Dispatch.NEAREST) {
            Arrays.fill(masks, 0, copies, 0);
            return all;
        }
        long bound = 0;
        for (int copy = 0; copy < copies; copy++) {
            masks[copy] = ofRank[holders[copy]] & ~bound;
            bound |= masks[copy];
        }
        if (senders.nodeOf[holders[0]] != senders.nodeOf[holders[copies - 1]]) {
            for (int copy = 0; copy < copies; copy++) {
                long neighbours = ofNodeWith(holders[copy]) & ~bound;
                masks[copy] |= neighbours;
                bound |= neighbours;
            }
        }
        return all & ~bound;
    }

    /** Writes all lanes of each copy, taking a lane's number for its tokens' place in the step. */
    public void deal(int[] holders, int copies, int expert, long[] masks) {
        long free = bind(holders, copies, masks);
        long[] turns = dealt(byTurn, copies, lane -> senders.turn(lane, lane, 0, copies));
        int rotation = senders.dispatch == Dispatch.RANDOM ? expert : 0;
        for (int copy = 0; copy < copies; copy++) {
            masks[copy] |= free & Long.rotateLeft(turns[copy], rotation);
        }
    }

    /** The lanes whose senders have this rank in an expert's entry of a table. */
    public long servedBy(int rank, int[] entry) {
        long mask = 0;
        for (int lane = 0; lane < senderOf.length; lane++) {
            mask |= entry[senderOf[lane]] == rank ? 1L << lane : 0;
        }
        return mask;
    }

    private long[] dealt(AtomicReferenceArray<long[]> known, int copies, IntUnaryOperator copyOfLane) {
        long[] masks = copies < known.length() ? known.get(copies) : null;
        if (masks == null) {
            masks = new long[copies];
            for (int lane = 0; lane < senderOf.length; lane++) {
                masks[copyOfLane.applyAsInt(lane)] |= 1L << lane;
            }
            if (copies < known.length()) {
                known.set(copies, masks);
            }
        }
        return masks;
    }
}

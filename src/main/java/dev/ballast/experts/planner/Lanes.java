package dev.ballast.experts.planner;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The tokens of some senders as 64 equal lanes, one for each bit of a long, so that those which a copy serves are a
 * mask. A lane stands for a sender and a token's place in its step, which are all that a dispatch looks at.
 */
final class Lanes {
    static final long ALL = -1L;

    private final Senders senders;
    private final int[] senderOf = new int[Long.SIZE];
    private final long[] ofRank;
    private final long[] ofNode;
    /** By the number of copies, the lanes that fall to each when they take turns. */
    private final long[] @Nullable [] turns;

    /** The lanes are dealt in equal runs to the ranks from {@code senders.ranks[first]}, so many of them. */
    Lanes(Senders senders, int first, int count) {
        this.senders = senders;
        ofRank = new long[senders.nodeOf.length];
        ofNode = new long[senders.onNode.length];
        turns = new long[senders.ranks.length + 1][];
        Arrays.setAll(senderOf, lane -> senders.ranks[first + lane * count / Long.SIZE]);
        for (int lane = 0; lane < Long.SIZE; lane++) {
            ofRank[senderOf[lane]] |= 1L << lane;
            ofNode[senders.nodeOf[senderOf[lane]]] |= 1L << lane;
        }
    }

    /** Writes the lanes of each copy, as {@link Senders#choice} would deal them. */
    void deal(Copies copies, long[] masks) {
        int count = copies.count;
        if (count == 1) {
            masks[0] = ALL;
            return;
        }
        long[] turn = turns(count);
        long free = ALL;
        if (senders.dispatch == Dispatch.NEAREST) {
            free = ~bindNearest(copies.holders, count, masks);
        } else {
            Arrays.fill(masks, 0, count, 0);
        }
        for (int copy = 0; copy < count; copy++) {
            masks[copy] |= free & turn[copy];
        }
    }

    private long bindNearest(int[] holders, int count, long[] masks) {
        long bound = 0;
        for (int copy = 0; copy < count; copy++) {
            masks[copy] = ofRank[holders[copy]];
            bound |= masks[copy];
        }
        if (senders.nodeOf[holders[0]] != senders.nodeOf[holders[count - 1]]) {
            for (int copy = 0; copy < count; copy++) {
                long rest = ofNode[senders.nodeOf[holders[copy]]] & ~bound;
                masks[copy] |= rest;
                bound |= rest;
            }
        }
        return bound;
    }

    private long[] turns(int count) {
        long[] turn = turns[count];
        if (turn == null) {
            turn = new long[count];
            for (int lane = 0; lane < Long.SIZE; lane++) {
                turn[(senders.dispatch == Dispatch.MODULO ? senderOf[lane] : lane) % count] |= 1L << lane;
            }
            turns[count] = turn;
        }
        return turn;
    }
}

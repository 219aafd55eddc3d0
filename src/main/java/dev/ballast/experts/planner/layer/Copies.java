package dev.ballast.experts.planner.layer;

import dev.ballast.experts.planner.dispatch.Lanes;
import dev.ballast.experts.planner.dispatch.Senders;
import org.jspecify.annotations.Nullable;

/** One expert's copies in the order of their slots, and the part of its tokens that each gets. */
public final class Copies {
    public final int[] slots;
    /** The ranks, numbered as in the placement. */
    public final int[] holders;

    public final double[] parts;
    /** The parts that come from a copy's own node and own rank, and its lanes. Only {@link #locate} fills these. */
    public final double[] fromNode;

    public final double[] fromRank;
    public final long[] masks;
    public int expert;
    public int count;
    /** The rank to which each sender sends, if a {@link Table} has shared out these copies. */
    int @Nullable [] entry;

    private final Row row;
    private final Senders senders;

    public Copies(Row row) {
        this.row = row;
        senders = row.domains.senders;
        slots = new int[row.domains.ranks + 1];
        holders = new int[slots.length];
        parts = new double[slots.length];
        fromNode = new double[slots.length];
        fromRank = new double[slots.length];
        masks = new long[slots.length];
    }

    public void read(int anExpert) {
        read(anExpert, Row.NONE, Row.NONE);
    }

    /** The expert's present copies, without one slot and with another. Either may be {@link Row#NONE}. */
    public void read(int anExpert, int without, int with) {
        expert = anExpert;
        count = 0;
        entry = null;
        int pending = with;
        for (int slot = row.firstSlot[expert]; slot != Row.NONE; slot = row.nextSlot[slot]) {
            if (pending != Row.NONE && pending < slot) {
                add(pending);
                pending = Row.NONE;
            }
            if (slot != without) {
                add(slot);
            }
        }
        if (pending != Row.NONE) {
            add(pending);
        }
        if (count == 1) {
            parts[0] = 1;
        } else {
            senders.shares(holders, count, masks, parts);
        }
    }

    /** Works out where each copy's tokens come from. Without the lanes of a step, the masks mean nothing. */
    public void locate(@Nullable Lanes step) {
        if (count == 1) {
            fromRank[0] = row.domains.fraction[senders.ranks.length];
            fromNode[0] = senders.onNode[senders.nodeOf[holders[0]]] * fromRank[0];
            masks[0] = -1L;
        } else if (entry == null) {
            senders.localShares(holders, count, masks, fromNode, fromRank);
            if (step != null) {
                step.deal(holders, count, expert, masks);
            }
        } else if (step != null) {
            for (int copy = 0; copy < count; copy++) {
                masks[copy] = step.servedBy(holders[copy], entry);
            }
        }
    }

    private void add(int slot) {
        slots[count] = slot;
        holders[count++] = row.domains.originalRank[row.domains.rankOfSlot[slot]];
    }
}

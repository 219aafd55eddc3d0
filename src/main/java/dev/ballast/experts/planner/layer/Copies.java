package dev.ballast.experts.planner.layer;

/** One expert's copies in the order of their slots, and the part of its tokens that the dispatch gives to each. */
public final class Copies {
    public final int[] slots;
    /** The ranks, numbered as in the placement. */
    public final int[] holders;

    public final double[] parts;
    final long[] masks;
    public int expert;
    public int count;

    private final Row state;
    private final RankDomains domains;

    public Copies(Row state) {
        this.state = state;
        domains = state.domains;
        slots = new int[domains.ranks + 1];
        holders = new int[slots.length];
        parts = new double[slots.length];
        masks = new long[slots.length];
    }

    public void read(int anExpert) {
        read(anExpert, Row.NONE, Row.NONE);
    }

    /** The expert's present copies, without one slot and with another. Either may be {@link Row#NONE}. */
    public void read(int anExpert, int without, int with) {
        expert = anExpert;
        count = 0;
        int pending = with;
        for (int slot = state.firstSlot[expert]; slot != Row.NONE; slot = state.nextSlot[slot]) {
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
            domains.senders.shares(holders, count, masks, parts);
        }
    }

    private void add(int slot) {
        slots[count] = slot;
        holders[count++] = domains.originalRank[domains.rankOfSlot[slot]];
    }
}

package dev.ballast.experts.planner;

/** One expert's copies in the order of their slots, and the part of its tokens that the dispatch gives to each. */
final class Copies {
    final int[] slots;
    /** The ranks, numbered as in the placement. */
    final int[] holders;

    final double[] parts;
    final long[] masks;
    int expert;
    int count;

    private final SearchState state;
    private final RankDomains domains;

    Copies(SearchState state) {
        this.state = state;
        domains = state.domains;
        slots = new int[domains.ranks + 1];
        holders = new int[slots.length];
        parts = new double[slots.length];
        masks = new long[slots.length];
    }

    void read(int anExpert) {
        read(anExpert, Search.NONE, Search.NONE);
    }

    /** The expert's present copies, without one slot and with another. Either may be {@link Search#NONE}. */
    void read(int anExpert, int without, int with) {
        expert = anExpert;
        count = 0;
        int pending = with;
        for (int slot = state.firstSlot[expert]; slot != SearchState.END; slot = state.nextSlot[slot]) {
            if (pending != Search.NONE && pending < slot) {
                add(pending);
                pending = Search.NONE;
            }
            if (slot != without) {
                add(slot);
            }
        }
        if (pending != Search.NONE) {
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

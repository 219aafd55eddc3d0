package dev.ballast.experts.planner.layer;

import dev.ballast.experts.planner.Placements;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** One layer's placement while a search changes it. It counts the moves, and can give any earlier row. */
public class Row {
    /** No slot. */
    public static final int NONE = -1;

    public final RankDomains domains;
    public final int[] expertAt;
    public final int[] copies;
    /** An expert's slots are a linked list in ascending order, from its first slot to {@link #NONE}. */
    public final int[] firstSlot;

    public final int[] nextSlot;
    /** The moves that refilling a slot would add: 1, or 0 if it has been refilled already. */
    public final int[] refillCost;
    /** The slots that have been refilled, one for each move. */
    public final SlotSet refilled;

    /** Pairs of a slot and the expert that it lost, oldest first. */
    protected int[] journal = new int[256];

    protected int journalSize;
    private final int @Nullable [] live;

    /** Takes over a valid row. Moves are counted against {@code live}, if there is one. */
    public Row(RankDomains domains, int experts, int[] row, int @Nullable [] live) {
        this.domains = domains;
        this.live = live;
        expertAt = row;
        copies = new int[experts];
        firstSlot = new int[experts];
        Arrays.fill(firstSlot, NONE);
        nextSlot = new int[row.length];
        refillCost = new int[row.length];
        refilled = new SlotSet(0, row.length);
        for (int slot = row.length - 1; slot >= 0; slot--) {
            link(slot, row[slot]);
        }
    }

    /** Gives a spare copy's slot to another expert. */
    public void reassign(int slot, int expert) {
        record(slot);
        unlink(slot);
        link(slot, expert);
    }

    public void swap(int slot, int other) {
        int expert = expertAt[slot];
        int otherExpert = expertAt[other];
        record(slot);
        record(other);
        unlink(slot);
        unlink(other);
        link(slot, otherExpert);
        link(other, expert);
    }

    public final boolean countsMoves() {
        return live != null;
    }

    public final int moves() {
        return refilled.size();
    }

    /** It looks through the expert's copies or the rank's slots, whichever are fewer. */
    public final boolean holds(int rank, int expert) {
        if (copies[expert] > domains.size) {
            return domains.holds(expertAt, rank, expert);
        }
        int slot = firstSlot[expert];
        while (slot != NONE && domains.rankOfSlot[slot] != rank) {
            slot = nextSlot[slot];
        }
        return slot != NONE;
    }

    public final boolean canSwap(int slot, int other) {
        return !holds(domains.rankOfSlot[slot], expertAt[other]) && !holds(domains.rankOfSlot[other], expertAt[slot]);
    }

    /** How the moves would change if this slot held that expert: by -1, 0 or 1. */
    public final int movesAdded(int slot, int expert) {
        return (isMove(slot, expert) ? 1 : 0) - (1 - refillCost[slot]);
    }

    /** What the live row has in one of the rank's slots. */
    public final int formerExpertOn(int rank, int index) {
        return live == null ? Placements.EMPTY : live[rank * domains.size + index];
    }

    /** Names the present state, for {@link #rowAt}. */
    public final int mark() {
        return journalSize;
    }

    public final int[] rowAt(int mark) {
        int[] row = expertAt.clone();
        for (int entry = journalSize - 2; entry >= mark; entry -= 2) {
            row[journal[entry]] = journal[entry + 1];
        }
        return row;
    }

    private void record(int slot) {
        if (journalSize == journal.length) {
            journal = Arrays.copyOf(journal, 2 * journalSize);
        }
        journal[journalSize++] = slot;
        journal[journalSize++] = expertAt[slot];
    }

    protected final void link(int slot, int expert) {
        expertAt[slot] = expert;
        copies[expert]++;
        int previous = NONE;
        int next = firstSlot[expert];
        while (next != NONE && next < slot) {
            previous = next;
            next = nextSlot[next];
        }
        nextSlot[slot] = next;
        if (previous == NONE) {
            firstSlot[expert] = slot;
        } else {
            nextSlot[previous] = slot;
        }
        boolean isMove = isMove(slot, expert);
        refillCost[slot] = isMove ? 0 : 1;
        refilled.set(slot, isMove);
    }

    protected final void unlink(int slot) {
        int expert = expertAt[slot];
        copies[expert]--;
        if (firstSlot[expert] == slot) {
            firstSlot[expert] = nextSlot[slot];
            return;
        }
        int previous = firstSlot[expert];
        while (nextSlot[previous] != slot) {
            previous = nextSlot[previous];
        }
        nextSlot[previous] = nextSlot[slot];
    }

    private boolean isMove(int slot, int expert) {
        return live != null && live[slot] != expert && !domains.holds(live, domains.rankOfSlot[slot], expert);
    }
}

package dev.ballast.experts.planner.layer;

import dev.ballast.experts.planner.DispatchTable;
import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.dispatch.Senders;
import java.util.Arrays;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One layer's dispatch table while a search changes it. An expert's entry names a rank for each sender, both numbered as
 * in the placement. Entries are replaced and never changed, so tables can share them. A sole copy needs none.
 */
public final class Table {
    /** Which senders a table must treat alike, and whether it pays to keep their picks at home. */
    public enum Style {
        /** All ranks route the same tokens. */
        SHARED,
        /** No byte depends on the table. */
        ANYWHERE,
        LOCAL,
        /** A node's senders should reach the same other nodes, or some ports there get more than their part. */
        LOCAL_BY_NODE;

        boolean keepsHome() {
            return this == LOCAL || this == LOCAL_BY_NODE;
        }
    }

    private static final int NEIGHBOUR = 1 << 16;

    private final int[] @Nullable [] entries;
    private final RankDomains domains;
    private final Senders senders;
    private final Style style;
    /** For each rank, the senders that it serves. Those of its own node count {@link #NEIGHBOUR} more. */
    private final int[] served;
    /** The entries of the change that is being weighed. */
    private final int[][] drafts;

    /** Keeps each entry of the given table that fits the row, and deals the other experts' senders afresh. */
    public Table(Row row, Style style, @Nullable Table given) {
        this(row.domains, style, new int[row.copies.length][]);
        Copies copies = new Copies(row);
        for (int expert = 0; expert < entries.length; expert++) {
            if (row.copies[expert] > 1) {
                copies.read(expert);
                int[] entry = given == null ? null : given.entries[expert];
                entries[expert] = entry != null && fits(entry, copies)
                        ? entry
                        : deal(copies.holders, copies.count, new int[served.length]);
            }
        }
    }

    /** A layer of a {@link DispatchTable} as it is, to be fitted to a row. A sender that it does not know gets no rank. */
    public Table(int[][] slots, int[] row, RankDomains domains) {
        this(domains, Style.ANYWHERE, new int[slots.length][]);
        int[] copies = Placements.copies(row, slots.length);
        for (int expert = 0; expert < slots.length; expert++) {
            int[] given = slots[expert];
            if (copies[expert] > 1) {
                entries[expert] = IntStream.range(0, served.length)
                        .map(sender -> given.length == 1 ? given[0] : sender < given.length ? given[sender] : Row.NONE)
                        .map(slot -> Math.floorDiv(slot, domains.size))
                        .toArray();
            }
        }
    }

    private Table(RankDomains domains, Style style, int[] @Nullable [] entries) {
        this.domains = domains;
        this.style = style;
        this.entries = entries;
        senders = domains.senders;
        served = new int[senders.nodeOf.length];
        drafts = new int[2][served.length];
    }

    /** Deals senders only to so many first slots of each rank, which must hold every expert. */
    public static Table using(int size, Row row, Style style) {
        Table table = new Table(row.domains, style, new int[row.copies.length][]);
        int[] holders = new int[row.domains.ranks];
        for (int expert = 0; expert < row.copies.length; expert++) {
            if (row.copies[expert] > 1) {
                int count = 0;
                for (int slot = row.firstSlot[expert]; slot != Row.NONE; slot = row.nextSlot[slot]) {
                    if (slot % row.domains.size < size) {
                        holders[count++] = table.rankOf(slot);
                    }
                }
                table.entries[expert] = table.deal(holders, count, new int[table.served.length]);
            }
        }
        return table;
    }

    public Table copy() {
        return new Table(domains, style, entries.clone());
    }

    /** Shares out an expert's present copies by its entry. */
    public void share(Copies copies) {
        int[] entry = entries[copies.expert];
        if (entry != null) {
            share(copies, entry);
        }
    }

    /** Adapts the entries of a swap's or a reassignment's experts. A copy takes its senders along, unless that takes them from home. */
    public void follow(Change change) {
        int one = rankOf(change.slot);
        int other = change.other == Row.NONE ? Row.NONE : rankOf(change.other);
        boolean along = other != Row.NONE && (!style.keepsHome() || senders.nodeOf[one] == senders.nodeOf[other]);
        adapt(change.leaving, one, other, along, drafts[0]);
        adapt(change.arriving, other, one, along, drafts[1]);
    }

    /**
     * Fills a change in which a sender takes another copy of an expert. Other senders of its present copy go with it: none,
     * those of its node, or all, for a breadth of 0, 1 or 2.  The copy is counted among those that the sender does not have.
     */
    public void redirect(Change change, int expert, int sender, int copy, int breadth) {
        change.keep(expert);
        int[] entry = Objects.requireNonNull(entries[expert]);
        int[] nodeOf = senders.nodeOf;
        int from = entry[sender];
        int[] holders = change.leaving.holders;
        int to = holders[copy] < from ? holders[copy] : holders[copy + 1];
        int node = nodeOf[sender];
        // A sender that left home alone would have the busiest port, so a node's senders leave and return together.
        boolean asNode = style.keepsHome()
                && nodeOf[from] != nodeOf[to]
                && (style == Style.LOCAL_BY_NODE || node == nodeOf[from] || node == nodeOf[to]);
        boolean all = style == Style.SHARED || (breadth == 2 && (!style.keepsHome() || nodeOf[from] == nodeOf[to]));
        for (int each : senders.ranks) {
            boolean near = nodeOf[each] == node;
            boolean goes = asNode ? near : entry[each] == from && (all || each == sender || (breadth > 0 && near));
            drafts[0][each] = goes ? to : entry[each];
        }
        share(change.leaving, drafts[0]);
    }

    public void apply(Change change) {
        keep(change.leaving);
        keep(change.arriving);
    }

    private void keep(Copies copies) {
        if (copies.count > 0) {
            entries[copies.expert] = copies.entry == null ? null : copies.entry.clone();
        }
    }

    /** Only the senders that lose their copy, or would be dealt the new one, change. */
    private void adapt(Copies copies, int lost, int gained, boolean along, int[] draft) {
        if (copies.count == 1) {
            return;
        }
        int[] entry = entries[copies.expert];
        if (!along) {
            deal(copies.holders, copies.count, draft);
        }
        for (int index = 0; entry != null && index < senders.ranks.length; index++) {
            int sender = senders.ranks[index];
            if (along) {
                draft[sender] = entry[sender] == lost ? gained : entry[sender];
            } else if (entry[sender] != lost && draft[sender] != gained) {
                draft[sender] = entry[sender];
            }
        }
        share(copies, draft);
    }

    /** A first guess: a node's senders share the copies on it, and the others share all. */
    private int[] deal(int[] holders, int count, int[] entry) {
        int first = 0;
        int end = 0;
        int turn = 0;
        for (int index = 0; index < senders.ranks.length; index++) {
            int sender = senders.ranks[index];
            int node = senders.nodeOf[sender];
            if (index == domains.nodeStart[index]) {
                first = end;
                while (end < count && senders.nodeOf[holders[end]] == node) {
                    end++;
                }
                turn += style == Style.LOCAL_BY_NODE && first == end ? 1 : 0;
            }
            int copy;
            if (!style.keepsHome()) {
                copy = style == Style.SHARED ? 0 : index * count / senders.ranks.length;
            } else if (first < end) {
                copy = first + (index - domains.nodeStart[index]) * (end - first) / senders.onNode[node];
            } else {
                copy = (style == Style.LOCAL ? turn++ : turn) % count;
            }
            entry[sender] = holders[copy];
        }
        return entry;
    }

    private void share(Copies copies, int[] entry) {
        for (int copy = 0; copy < copies.count; copy++) {
            served[copies.holders[copy]] = 0;
        }
        int[] nodeOf = senders.nodeOf;
        for (int sender : senders.ranks) {
            served[entry[sender]] += nodeOf[entry[sender]] == nodeOf[sender] ? NEIGHBOUR + 1 : 1;
        }
        double each = domains.fraction[senders.ranks.length];
        for (int copy = 0; copy < copies.count; copy++) {
            int holder = copies.holders[copy];
            int neighbours = served[holder] / NEIGHBOUR;
            copies.parts[copy] = each * (served[holder] % NEIGHBOUR);
            copies.fromNode[copy] = each * neighbours;
            copies.fromRank[copy] = entry[holder] == holder ? each : 0;
        }
        copies.entry = entry;
    }

    private boolean fits(int[] entry, Copies copies) {
        for (int sender : senders.ranks) {
            if (Arrays.binarySearch(copies.holders, 0, copies.count, entry[sender]) < 0
                    || (style == Style.SHARED && entry[sender] != entry[senders.ranks[0]])) {
                return false;
            }
        }
        return true;
    }

    private int rankOf(int slot) {
        return domains.originalRank[domains.rankOfSlot[slot]];
    }

    /** As a layer of a {@link DispatchTable}, for the placement's row. A dead rank gets the first live one's slot. */
    public int[][] toSlots(int[] placed) {
        int[][] slots = Placements.slotsByExpert(placed, entries.length);
        int[] slotOn = new int[served.length];
        for (int expert = 0; expert < entries.length; expert++) {
            int[] entry = entries[expert];
            if (entry != null) {
                IntStream.of(slots[expert]).forEach(slot -> slotOn[slot / domains.size] = slot);
                int[] bySender = new int[slotOn.length];
                Arrays.fill(bySender, slotOn[entry[senders.ranks[0]]]);
                for (int sender : senders.ranks) {
                    bySender[sender] = slotOn[entry[sender]];
                }
                slots[expert] = DispatchTable.compact(bySender);
            }
        }
        return slots;
    }
}

package dev.ballast.experts.planner;

import dev.ballast.platform.Refusal;
import java.util.Arrays;

/**
 * The slot to which each sender sends each expert's tokens, under {@link Dispatch#TABLE}.
 *
 * @param slots as {@code [layer][expert][sender]}. Where all senders take one slot, as they do for most experts, it
 *     stands once
 */
@SuppressWarnings("ArrayRecordComponent") // Tables are large, and go straight to JSON and to the database.
public record DispatchTable(int[][][] slots) {
    /** From the form that engines and files use, {@code [layer][sender][expert]}. */
    public static DispatchTable ofSenders(int[][][] table) {
        int[][][] slots = new int[table.length][][];
        for (int layer = 0; layer < table.length; layer++) {
            int[][] senders = table[layer];
            if (senders.length == 0 || Arrays.stream(senders).anyMatch(row -> row.length != senders[0].length)) {
                throw Refusal.invalid("layer %d of the table must name a slot for every sender and expert", layer);
            }
            slots[layer] = new int[senders[0].length][];
            Arrays.setAll(
                    slots[layer],
                    expert -> compact(
                            Arrays.stream(senders).mapToInt(row -> row[expert]).toArray()));
        }
        return new DispatchTable(slots);
    }

    /** One expert's slots by sender, or the one slot if all are the same. */
    public static int[] compact(int[] bySender) {
        for (int slot : bySender) {
            if (slot != bySender[0]) {
                return bySender;
            }
        }
        return new int[] {bySender[0]};
    }

    public int slot(int layer, int sender, int expert) {
        int[] bySender = slots[layer][expert];
        return bySender[bySender.length == 1 ? 0 : sender];
    }

    /** As {@code [layer][sender][expert]}. */
    public int[][][] bySender(int ranks) {
        int[][][] table = new int[slots.length][ranks][];
        for (int layer = 0; layer < slots.length; layer++) {
            for (int sender = 0; sender < ranks; sender++) {
                table[layer][sender] = new int[slots[layer].length];
                for (int expert = 0; expert < slots[layer].length; expert++) {
                    table[layer][sender][expert] = slot(layer, sender, expert);
                }
            }
        }
        return table;
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof DispatchTable table && Arrays.deepEquals(slots, table.slots);
    }

    @Override
    public int hashCode() {
        return Arrays.deepHashCode(slots);
    }

    void requireFits(Shape shape) {
        if (slots.length != shape.layers() || Arrays.stream(slots).anyMatch(layer -> layer.length != shape.experts())) {
            throw Refusal.invalid(
                    "the table is for another model; it must have %d layers of %d experts",
                    shape.layers(), shape.experts());
        }
    }
}

package dev.ballast.experts.changes;

import dev.ballast.experts.model.Layout;
import dev.ballast.experts.planner.Placements;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/** Who sends which expert to whom: from the receiver's node if it can be, and from the holder that has sent least. */
public final class Transfers {
    private final Layout from;
    private final Layout to;
    private final IntPredicate canSend;
    private final int[] sent;

    /** By layer and slot of the new placement. */
    private final @Nullable Fetch[][] fetches;

    private int count;
    private int crossNode;
    private int fromDisk;

    private Transfers(Layout from, Layout to, IntPredicate canSend) {
        this.from = from;
        this.to = to;
        this.canSend = canSend;
        this.sent = new int[from.shape().ranks()];
        this.fetches = new Fetch[to.shape().layers()][to.shape().slots()];
    }

    /** What takes the ranks from one layout to the next. */
    public static Transfers between(Layout from, Layout to) {
        IntPredicate alive = rank ->
                from.topology().isAlive(rank) && !to.topology().deadRanks().contains(rank);
        return new Transfers(from, to, alive).assign(rank -> true);
    }

    /** What a rank that has lost everything needs. {@code upToDate} says which others do hold the live layout. */
    public static Transfers restoring(Layout live, int lost, IntPredicate upToDate) {
        IntPredicate canSend = rank -> rank != lost && live.topology().isAlive(rank) && upToDate.test(rank);
        return new Transfers(live, live, canSend).assign(rank -> rank == lost);
    }

    public List<Fetch> of(int layer, int rank) {
        int width = to.shape().slotsPerRank();
        return rank >= to.shape().ranks()
                ? List.of()
                : Arrays.stream(fetches[layer], rank * width, (rank + 1) * width)
                        .filter(Objects::nonNull)
                        .toList();
    }

    public int count() {
        return count;
    }

    public int crossNode() {
        return crossNode;
    }

    public int fromDisk() {
        return fromDisk;
    }

    /** Experts with a single holder go first, so that those with a choice can even out what they leave. */
    private Transfers assign(IntPredicate receives) {
        int width = to.shape().slotsPerRank();
        int[][][] holders = new int[fetches.length][][];
        Arrays.setAll(
                holders,
                layer -> Placements.slotsByExpert(
                        heldBySenders(layer), from.shape().experts()));
        for (boolean hasChoice : new boolean[] {false, true}) {
            for (int layer = 0; layer < fetches.length; layer++) {
                for (int slot = 0; slot < fetches[layer].length; slot++) {
                    int expert = to.placement()[layer][slot];
                    if (expert >= 0
                            && receives.test(slot / width)
                            && (holders[layer][expert].length > 1) == hasChoice) {
                        fetches[layer][slot] = fetch(slot, expert, holders[layer][expert]);
                    }
                }
            }
        }
        return this;
    }

    private int[] heldBySenders(int layer) {
        int[] row = from.placement()[layer].clone();
        Arrays.setAll(row, slot -> canSend.test(slot / from.shape().slotsPerRank()) ? row[slot] : -1);
        return row;
    }

    /** Null when the rank holds the expert already. */
    private @Nullable Fetch fetch(int slot, int expert, int[] sourceSlots) {
        int width = to.shape().slotsPerRank();
        int rank = slot / width;
        int best = -1;
        for (int candidate : sourceSlots) {
            if (candidate / width == rank) {
                return null;
            }
            if (best < 0 || cost(candidate / width, rank) < cost(best / width, rank)) {
                best = candidate;
            }
        }
        count++;
        if (best < 0) {
            fromDisk++;
            return new Fetch(slot % width, expert, null, null);
        }
        sent[best / width]++;
        crossNode += sharesNode(best / width, rank) ? 0 : 1;
        return new Fetch(slot % width, expert, best / width, best % width);
    }

    private long cost(int source, int receiver) {
        return sent[source] + (sharesNode(source, receiver) ? 0L : Integer.MAX_VALUE);
    }

    private boolean sharesNode(int source, int receiver) {
        return from.shape().nodeOf(source) == to.shape().nodeOf(receiver);
    }
}

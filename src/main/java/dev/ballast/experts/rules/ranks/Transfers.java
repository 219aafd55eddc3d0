package dev.ballast.experts.rules.ranks;

import static java.util.Objects.requireNonNull;

import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.rules.Placement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/** Who sends which expert to whom: from the receiver's node if it can be, and from the holder that has sent least. */
public final class Transfers {
    private final Placement from;
    private final Placement to;
    private final int[] sent;

    /** By layer and slot of the new placement. */
    private final @Nullable Fetch[][] fetches;

    /** By layer * ranks + sender. */
    private final Map<Integer, List<Send>> sends = new HashMap<>();

    private int count;
    private int crossNode;
    private int fromDisk;

    private Transfers(Placement from, Placement to) {
        this.from = from;
        this.to = to;
        this.sent = new int[from.shape().ranks()];
        this.fetches = new Fetch[to.shape().layers()][to.shape().slots()];
    }

    /** What takes all ranks from one placement to the next. {@code current} says which living ranks really hold {@code from}. */
    public static Transfers between(Placement from, Placement to, int[] layers, IntPredicate current) {
        return new Transfers(from, to).assign(layers, current, rank -> true);
    }

    /** What one rank that holds nothing needs for the live placement. */
    static Transfers restoring(Placement live, int[] layers, int receiver, IntPredicate current) {
        return new Transfers(live, live)
                .assign(layers, current.and(rank -> rank != receiver), rank -> rank == receiver);
    }

    public List<Fetch> fetchesOf(int layer, int rank) {
        int width = to.shape().slotsPerRank();
        return rank >= to.shape().ranks()
                ? List.of()
                : Arrays.stream(fetches[layer], rank * width, (rank + 1) * width)
                        .filter(Objects::nonNull)
                        .toList();
    }

    public List<Send> sendsOf(int layer, int rank) {
        return rank >= sent.length ? List.of() : sends.getOrDefault(layer * sent.length + rank, List.of());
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

    private Transfers assign(int[] layers, IntPredicate current, IntPredicate receives) {
        int width = to.shape().slotsPerRank();
        BitSet senders = new BitSet();
        from.rankSet().aliveRanks().filter(current).forEach(senders::set);
        to.rankSet().deadRanks().forEach(senders::clear);
        int[][][] holders = new int[fetches.length][][];
        for (int layer : layers) {
            int[] held = from.experts()[layer].clone();
            Arrays.setAll(held, slot -> senders.get(slot / width) ? held[slot] : Placements.EMPTY);
            holders[layer] = Placements.slotsByExpert(held, from.shape().experts());
        }
        // Experts with a single holder go first, so that those with a choice can even out what they leave.
        for (boolean hasChoice : new boolean[] {false, true}) {
            for (int layer : layers) {
                for (int slot = 0; slot < fetches[layer].length; slot++) {
                    int expert = to.experts()[layer][slot];
                    if (expert >= 0
                            && receives.test(slot / width)
                            && (holders[layer][expert].length > 1) == hasChoice) {
                        fetches[layer][slot] = fetch(slot, expert, holders[layer][expert]);
                    }
                }
            }
        }
        for (int layer : layers) {
            listSends(layer, width);
        }
        return this;
    }

    /** In the order of their receivers and slots, as the fetches are, so that both ends of a pair agree on it. */
    private void listSends(int layer, int width) {
        for (int slot = 0; slot < fetches[layer].length; slot++) {
            Fetch fetch = fetches[layer][slot];
            if (fetch != null && fetch.sourceRank() != null) {
                sends.computeIfAbsent(layer * sent.length + fetch.sourceRank(), key -> new ArrayList<>())
                        .add(new Send(requireNonNull(fetch.sourceSlot()), fetch.expert(), slot / width, fetch.slot()));
            }
        }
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

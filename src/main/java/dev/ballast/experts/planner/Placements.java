package dev.ballast.experts.planner;

import dev.ballast.experts.planner.dispatch.Destinations;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** What can be said of a placement, whoever planned it. */
public final class Placements {
    /** A slot that holds no expert, as on a dead rank. */
    public static final int EMPTY = -1;

    private Placements() {}

    /** The layout that engines start with: slot p holds expert p mod the number of experts. */
    public static int[][] initial(Shape shape) {
        int[][] placement = new int[shape.layers()][];
        Arrays.setAll(placement, layer -> initialRow(shape.slots(), shape.experts()));
        return placement;
    }

    /** Refuses a placement of another shape, or in which an expert has no copy or two on one rank. */
    public static void validate(Shape shape, int[][] placement) {
        requireShape(shape, placement, shape.slots());
        int size = shape.slotsPerRank();
        int[] lastRank = new int[shape.experts()];
        for (int layer = 0; layer < placement.length; layer++) {
            Arrays.fill(lastRank, -1);
            int[] row = placement[layer];
            for (int rank = 0; rank < shape.ranks(); rank++) {
                for (int slot = rank * size; slot < (rank + 1) * size; slot++) {
                    int expert = row[slot];
                    if (expert == EMPTY) {
                        continue;
                    }
                    if (lastRank[expert] == rank) {
                        throw Refusal.invalid(
                                "layer %d holds expert %d twice on rank %d; a rank may hold it once",
                                layer, expert, rank);
                    }
                    lastRank[expert] = rank;
                }
            }
            for (int expert = 0; expert < lastRank.length; expert++) {
                if (lastRank[expert] < 0) {
                    throw Refusal.invalid("layer %d has no copy of expert %d; every expert needs one", layer, expert);
                }
            }
        }
    }

    /** The experts that ranks must receive. The two may differ in their number of ranks: rank r stays rank r. */
    public static int moves(int[][] from, int[][] to, int slotsPerRank) {
        int moves = 0;
        for (int layer = 0; layer < to.length; layer++) {
            moves += rowMoves(from[layer], to[layer], slotsPerRank);
        }
        return moves;
    }

    /** The {@link Scorer#balance} when an expert's copies share its tokens equally. */
    public static double balance(long[][] loads, int[][] placement, int ranks) {
        return Destinations.balance(evenly(loads, placement, ranks), List.<long[][]>of(loads));
    }

    public static double[][] rankLoads(long[][] loads, int[][] placement, int ranks) {
        Destinations[] layers = evenly(loads, placement, ranks);
        return IntStream.range(0, loads.length)
                .mapToObj(layer -> layers[layer].rankLoads(loads[layer]))
                .toArray(double[][]::new);
    }

    private static Destinations[] evenly(long[][] loads, int[][] placement, int ranks) {
        return Destinations.of(loads[0].length, placement[0].length / ranks, ranks, Dispatch.EVEN, 0, placement, null);
    }

    /** The {@link Scorer#balance} under a dispatch that has no table. */
    public static double balance(long[][] loads, int[][] placement, Shape shape, Dispatch dispatch) {
        return Scorer.of(PlanRequest.of(shape, loads).withDispatch(dispatch), placement, null)
                .balance();
    }

    /** The {@link Scorer#rankLoads} under a dispatch that has no table. */
    public static double[][] rankLoads(long[][] loads, int[][] placement, Shape shape, Dispatch dispatch) {
        return Scorer.of(PlanRequest.of(shape, loads).withDispatch(dispatch), placement, null)
                .rankLoads();
    }

    /** Each expert's slots in one layer, in ascending order. */
    public static int[][] slotsByExpert(int[] row, int experts) {
        int[] copies = copies(row, experts);
        int[][] slots = new int[experts][];
        for (int expert = 0; expert < experts; expert++) {
            slots[expert] = new int[copies[expert]];
        }
        for (int slot = row.length - 1; slot >= 0; slot--) {
            if (row[slot] != EMPTY) {
                slots[row[slot]][--copies[row[slot]]] = slot;
            }
        }
        return slots;
    }

    static int[] initialRow(int slots, int experts) {
        int[] row = new int[slots];
        Arrays.setAll(row, slot -> slot % experts);
        return row;
    }

    public static double ratio(double means, double peaks) {
        return peaks > 0 ? Math.min(1, means / peaks) : 1;
    }

    public static int[] copies(int[] row, int experts) {
        int[] copies = new int[experts];
        for (int expert : row) {
            if (expert != EMPTY) {
                copies[expert]++;
            }
        }
        return copies;
    }

    public static int rowMoves(int[] from, int[] to, int size) {
        int moves = 0;
        for (int first = 0; first < to.length; first += size) {
            moves += rankMoves(from, to, first, size);
        }
        return moves;
    }

    /** The moves of the rank whose slots begin at {@code first}. */
    static int rankMoves(int[] from, int[] to, int first, int size) {
        int moves = 0;
        for (int slot = first; slot < first + size; slot++) {
            int expert = to[slot];
            boolean held = first < from.length && (from[slot] == expert || holds(from, first, first + size, expert));
            if (expert != EMPTY && !held && !holds(to, first, slot, expert)) {
                moves++;
            }
        }
        return moves;
    }

    public static boolean holds(int[] row, int fromSlot, int toSlot, int expert) {
        for (int slot = fromSlot; slot < toSlot; slot++) {
            if (row[slot] == expert) {
                return true;
            }
        }
        return false;
    }

    /** Refuses a placement that has not a row of so many slots for each layer, or that names an unknown expert. */
    public static void requireShape(Shape shape, int[][] placement, int slots) {
        if (placement.length != shape.layers()) {
            throw Refusal.invalid(
                    "the placement has %s, but the model has %d",
                    Words.count(placement.length, "layer"), shape.layers());
        }
        for (int layer = 0; layer < placement.length; layer++) {
            int[] row = placement[layer];
            int length = row == null ? 0 : row.length;
            if (length != slots) {
                throw Refusal.invalid(
                        "layer %d of the placement has %s, but must have %d",
                        layer, Words.count(length, "slot"), slots);
            }
            for (int slot = 0; slot < slots; slot++) {
                if (row[slot] < EMPTY || row[slot] >= shape.experts()) {
                    throw Refusal.invalid(
                            "layer %d, slot %d holds expert %d, but experts go from 0 to %d (-1 is an empty slot)",
                            layer, slot, row[slot], shape.experts() - 1);
                }
            }
        }
    }

    /** As {@link #requireShape}, for a placement on any number of ranks of the shape's size. */
    static void requireWholeRanks(Shape shape, int[][] placement) {
        int slots = placement.length == 0 ? shape.slots() : placement[0].length;
        if (slots == 0 || slots % shape.slotsPerRank() != 0 || slots > Shape.MAX_SLOTS) {
            throw Refusal.invalid(
                    "the live placement has %s in a layer, which is not up to %d in whole ranks of %d;"
                            + " the number of ranks may change, but not their size",
                    Words.count(slots, "slot"), Shape.MAX_SLOTS, shape.slotsPerRank());
        }
        requireShape(shape, placement, slots);
    }
}

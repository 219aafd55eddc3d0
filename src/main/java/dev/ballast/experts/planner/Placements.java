package dev.ballast.experts.planner;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.util.Arrays;
import java.util.List;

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

    /** Gives the slot of each second copy on a rank to an expert with few copies, from the same node if tied. */
    public static int[][] repair(Shape shape, int[][] placement) {
        requireShape(shape, placement, shape.slots());
        int[][] repaired = new int[placement.length][];
        for (int layer = 0; layer < placement.length; layer++) {
            repaired[layer] = repairRow(shape, placement[layer].clone());
        }
        return repaired;
    }

    /** The experts that ranks must receive. The two may differ in their number of ranks: rank r stays rank r. */
    public static int moves(int[][] from, int[][] to, int slotsPerRank) {
        int moves = 0;
        for (int layer = 0; layer < to.length; layer++) {
            moves += rowMoves(from[layer], to[layer], slotsPerRank);
        }
        return moves;
    }

    /**
     * The sum over layers of the mean rank load, over the sum of the largest. It is 1 without load. A rank whose slots
     * are all empty is left out of the mean.
     */
    public static double balance(long[][] loads, int[][] placement, int ranks) {
        double means = 0;
        double peaks = 0;
        for (int layer = 0; layer < loads.length; layer++) {
            double total = 0;
            double peak = 0;
            for (double load : rankLoads(loads[layer], placement[layer], ranks)) {
                total += load;
                peak = load > peak ? load : peak;
            }
            means += total / Math.max(1, ranksInUse(placement[layer], ranks));
            peaks += peak;
        }
        return ratio(means, peaks);
    }

    /** Each rank's load as {@code [layer][rank]}, when an expert's copies share its tokens equally. */
    public static double[][] rankLoads(long[][] loads, int[][] placement, int ranks) {
        double[][] rankLoads = new double[loads.length][];
        for (int layer = 0; layer < loads.length; layer++) {
            rankLoads[layer] = rankLoads(loads[layer], placement[layer], ranks);
        }
        return rankLoads;
    }

    /** The balance when tokens go to the copies that the dispatch picks. The placement may have any number of ranks. */
    public static double balance(long[][] loads, int[][] placement, Shape shape, Dispatch dispatch) {
        return dispatch == Dispatch.EVEN
                ? balance(loads, placement, placement[0].length / shape.slotsPerRank())
                : Shares.balance(shape, placement, dispatch, List.<long[][]>of(loads));
    }

    /** Each rank's load as {@code [layer][rank]}, when every rank sends the same mix of tokens under the dispatch. */
    public static double[][] rankLoads(long[][] loads, int[][] placement, Shape shape, Dispatch dispatch) {
        double[][] rankLoads = new double[loads.length][];
        Arrays.setAll(rankLoads, layer -> new Shares(shape, placement[layer], dispatch).rankLoads(loads[layer]));
        return rankLoads;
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

    static double ratio(double means, double peaks) {
        return peaks > 0 ? Math.min(1, means / peaks) : 1;
    }

    static double[] rankLoads(long[] loads, int[] row, int ranks) {
        int[] copies = copies(row, loads.length);
        double[] share = new double[loads.length];
        // In one loop, each conversion would wait for the division before it.
        Arrays.setAll(share, expert -> (double) loads[expert]);
        for (int expert = 0; expert < share.length; expert++) {
            share[expert] /= copies[expert];
        }
        int size = row.length / ranks;
        double[] rankLoads = new double[ranks];
        for (int rank = 0; rank < ranks; rank++) {
            double sum = 0;
            for (int slot = rank * size; slot < (rank + 1) * size; slot++) {
                if (row[slot] != EMPTY) {
                    sum += share[row[slot]];
                }
            }
            rankLoads[rank] = sum;
        }
        return rankLoads;
    }

    static int[] copies(int[] row, int experts) {
        int[] copies = new int[experts];
        for (int expert : row) {
            if (expert != EMPTY) {
                copies[expert]++;
            }
        }
        return copies;
    }

    static int rowMoves(int[] from, int[] to, int size) {
        int moves = 0;
        for (int first = 0; first < to.length; first += size) {
            for (int slot = first; slot < first + size; slot++) {
                int expert = to[slot];
                boolean held =
                        first < from.length && (from[slot] == expert || holds(from, first, first + size, expert));
                if (expert != EMPTY && !held && !holds(to, first, slot, expert)) {
                    moves++;
                }
            }
        }
        return moves;
    }

    static boolean holds(int[] row, int fromSlot, int toSlot, int expert) {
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

    static boolean inUse(int[] row, int firstSlot, int size) {
        for (int slot = firstSlot; slot < firstSlot + size; slot++) {
            if (row[slot] != EMPTY) {
                return true;
            }
        }
        return false;
    }

    private static int ranksInUse(int[] row, int ranks) {
        int size = row.length / ranks;
        int inUse = 0;
        for (int first = 0; first < row.length; first += size) {
            inUse += inUse(row, first, size) ? 1 : 0;
        }
        return inUse;
    }

    private static int[] repairRow(Shape shape, int[] row) {
        int size = shape.slotsPerRank();
        int[] copies = copies(row, shape.experts());
        for (int slot = 0; slot < row.length; slot++) {
            if (row[slot] != EMPTY && holds(row, slot - slot % size, slot, row[slot])) {
                copies[row[slot]]--;
                row[slot] = substitute(shape, row, copies, slot / size);
                copies[row[slot]]++;
            }
        }
        return row;
    }

    private static int substitute(Shape shape, int[] row, int[] copies, int rank) {
        int size = shape.slotsPerRank();
        int nodeSlots = shape.tied() ? shape.slots() / shape.nodes() : shape.slots();
        int nodeStart = rank * size / nodeSlots * nodeSlots;
        int[] onNode = copies(Arrays.copyOfRange(row, nodeStart, nodeStart + nodeSlots), copies.length);
        int[] onRank = copies(Arrays.copyOfRange(row, rank * size, (rank + 1) * size), copies.length);
        int best = EMPTY;
        int bestCost = Integer.MAX_VALUE;
        for (int expert = 0; expert < copies.length; expert++) {
            boolean elsewhere = copies[expert] > 0 && onNode[expert] == 0;
            int cost = copies[expert] + (elsewhere ? row.length : 0);
            if (onRank[expert] == 0 && cost < bestCost) {
                best = expert;
                bestCost = cost;
            }
        }
        return best;
    }
}

package dev.ballast.experts.planner.dispatch;

import dev.ballast.experts.planner.Dispatch;
import dev.ballast.experts.planner.DispatchTable;
import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.Shape;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Where one layer's tokens go, under a finished row and its dispatch or table. */
public final class Destinations {
    public final Senders senders;
    public final int[] row;
    public final int slotsPerRank;
    /** The part of its expert's tokens that each slot gets. */
    public final double[] share;

    private final int[] copies;
    private final int @Nullable [][] table;
    private int @Nullable [][] slots;

    private Destinations(Senders senders, int[] row, int experts, int @Nullable [][] table) {
        this.senders = senders;
        this.row = row;
        this.table = table;
        slotsPerRank = row.length / senders.nodeOf.length;
        copies = Placements.copies(row, experts);
        share = new double[row.length];
        for (int slot = 0; slot < row.length; slot++) {
            int count = row[slot] == Placements.EMPTY ? 0 : copies[row[slot]];
            share[slot] = count > 1 ? 1.0 / count : count;
        }
        for (int expert = 0; expert < experts && (table != null || !senders.shareEqually()); expert++) {
            if (copies[expert] > 1) {
                divide(expert);
            }
        }
    }

    /** One for each layer. A rank whose slots are all empty is dead. The batch is 0 if it is unknown. */
    public static Destinations[] of(
            Shape shape, Dispatch dispatch, int batch, int[][] placement, @Nullable DispatchTable table) {
        return of(shape.experts(), shape.slotsPerRank(), shape.ranksPerNode(), dispatch, batch, placement, table);
    }

    public static Destinations[] of(
            int experts,
            int size,
            int ranksPerNode,
            Dispatch dispatch,
            int batch,
            int[][] placement,
            @Nullable DispatchTable table) {
        Destinations[] layers = new Destinations[placement.length];
        Senders senders = null;
        for (int layer = 0; layer < layers.length; layer++) {
            int[] row = placement[layer];
            int[] alive = alive(row, size);
            if (senders == null || !Arrays.equals(alive, senders.ranks)) {
                senders = new Senders(dispatch, alive, row.length / size, ranksPerNode, batch);
            }
            int[][] entries = table == null || dispatch != Dispatch.TABLE ? null : table.slots()[layer];
            layers[layer] = new Destinations(senders, row, experts, entries);
        }
        return layers;
    }

    /** The sum over steps and layers of the mean rank load, over the sum of the largest. */
    public static double balance(Destinations[] layers, List<long[][]> steps) {
        double means = 0;
        double peaks = 0;
        for (int layer = 0; layer < layers.length; layer++) {
            for (long[][] step : steps) {
                double total = 0;
                double peak = 0;
                for (double load : layers[layer].rankLoads(step[layer])) {
                    total += load;
                    peak = load > peak ? load : peak;
                }
                means += total / Math.max(1, layers[layer].senders.ranks.length);
                peaks += peak;
            }
        }
        return Placements.ratio(means, peaks);
    }

    /** Whether an expert's entry in a table sends every live sender to a copy of it in this row. */
    public static boolean fits(int[] entry, int expert, int[] row, Senders senders) {
        if (entry.length != 1 && entry.length != senders.nodeOf.length) {
            return false;
        }
        for (int sender : senders.ranks) {
            int slot = entry[entry.length == 1 ? 0 : sender];
            if (slot < 0 || slot >= row.length || row[slot] != expert) {
                return false;
            }
        }
        return true;
    }

    public boolean holdsEveryExpert() {
        return Arrays.stream(copies).allMatch(count -> count > 0);
    }

    public double[] rankLoads(long[] loads) {
        double[] rankLoads = new double[senders.nodeOf.length];
        for (int rank = 0; rank < rankLoads.length; rank++) {
            double sum = 0;
            for (int slot = rank * slotsPerRank; slot < (rank + 1) * slotsPerRank; slot++) {
                sum += row[slot] == Placements.EMPTY ? 0 : (double) loads[row[slot]] * share[slot];
            }
            rankLoads[rank] = sum;
        }
        return rankLoads;
    }

    /** Each expert's slots, in ascending order. */
    public int[][] slots() {
        if (slots == null) {
            slots = Placements.slotsByExpert(row, copies.length);
        }
        return slots;
    }

    /** For each rank, the slot that takes all its tokens for an expert, or {@link Senders#FREE}. */
    public int[] choices(int expert) {
        int[] own = slots()[expert];
        int[] chosen = senders.choices(holders(own));
        boolean tabled = table != null && fits(table[expert], expert, row, senders);
        for (int sender : senders.ranks) {
            if (table != null && tabled) {
                chosen[sender] = table[expert][table[expert].length == 1 ? 0 : sender];
            } else if (chosen[sender] != Senders.FREE) {
                chosen[sender] = own[chosen[sender]];
            }
        }
        return chosen;
    }

    private void divide(int expert) {
        int[] own = slots()[expert];
        double[] parts = new double[own.length];
        boolean tabled = table != null && fits(table[expert], expert, row, senders);
        if (!tabled) {
            senders.shares(holders(own), own.length, new long[own.length], parts);
        }
        for (int copy = 0; copy < own.length; copy++) {
            share[own[copy]] = parts[copy];
        }
        if (tabled) {
            int[] chosen = choices(expert);
            for (int sender : senders.ranks) {
                share[chosen[sender]] += 1.0 / senders.ranks.length;
            }
        }
    }

    private int[] holders(int[] own) {
        int[] holders = new int[own.length];
        Arrays.setAll(holders, copy -> own[copy] / slotsPerRank);
        return holders;
    }

    private static int[] alive(int[] row, int size) {
        int[] ranks = new int[row.length / size];
        int count = 0;
        for (int rank = 0; rank < ranks.length; rank++) {
            int slot = rank * size;
            while (slot < (rank + 1) * size && row[slot] == Placements.EMPTY) {
                slot++;
            }
            if (slot < (rank + 1) * size) {
                ranks[count++] = rank;
            }
        }
        return Arrays.copyOf(ranks, count);
    }
}

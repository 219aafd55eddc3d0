package dev.ballast.experts.delivery.observed;

import static dev.ballast.experts.planner.Placements.EMPTY;

import dev.ballast.experts.planner.Shape;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.stream.IntStream;

/** One layer's row of a placement, seen rank by rank. */
final class PlacementRows {
    private PlacementRows() {}

    /** A rank's experts in slot order, without its empty slots. */
    static int[] listOf(int[] row, int rank, int width) {
        return Arrays.stream(row, rank * width, (rank + 1) * width)
                .filter(expert -> expert != EMPTY)
                .toArray();
    }

    static int[][] lists(int[] row, int ranks) {
        return IntStream.range(0, ranks)
                .mapToObj(rank -> listOf(row, rank, row.length / ranks))
                .toArray(int[][]::new);
    }

    /** Which slot a rank keeps an expert in is its own affair. */
    static boolean agreeOn(int rank, int width, int[] one, int[] other) {
        int[] these = listOf(one, rank, width);
        int[] those = listOf(other, rank, width);
        Arrays.sort(these);
        Arrays.sort(those);
        return Arrays.equals(these, those);
    }

    static boolean agree(int ranks, int[] one, int[] other) {
        return IntStream.range(0, ranks).allMatch(rank -> agreeOn(rank, one.length / ranks, one, other));
    }

    /** The experts that no rank holds. */
    static List<Integer> lost(int[] row, int experts) {
        BitSet lost = new BitSet();
        lost.set(0, experts);
        Arrays.stream(row).filter(expert -> expert != EMPTY).forEach(lost::clear);
        return lost.stream().boxed().toList();
    }

    /** The job's shape, cut down to one layer. */
    static Shape oneLayer(Shape shape) {
        return new Shape(1, shape.experts(), shape.ranks(), shape.slots(), shape.nodes(), shape.groups());
    }
}

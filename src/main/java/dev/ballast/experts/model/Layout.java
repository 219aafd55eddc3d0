package dev.ballast.experts.model;

import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.Shape;
import java.util.Arrays;

/** Which expert each slot of each layer holds, on which ranks. -1 is an empty slot. */
public record Layout(Topology topology, int[][] placement) {
    public Shape shape() {
        return topology.shape();
    }

    /** The experts in a rank's slots; none for a rank that the layout does not span. */
    public int[] slotsOf(int layer, int rank) {
        int width = shape().slotsPerRank();
        return rank < shape().ranks()
                ? Arrays.copyOfRange(placement[layer], rank * width, (rank + 1) * width)
                : new int[0];
    }

    public double balance(long[][] loads) {
        return Placements.balance(loads, placement, shape().ranks());
    }
}

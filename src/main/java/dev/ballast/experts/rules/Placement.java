package dev.ballast.experts.rules;

import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.Shape;
import java.util.Arrays;

/** Which expert each slot of each layer holds, on which ranks. {@code experts} is {@code [layer][slot]}, and -1 is an empty slot. */
public record Placement(RankSet rankSet, int[][] experts) {
    public Placement {
        Placements.requireShape(rankSet.shape(), experts, rankSet.shape().slots());
    }

    public Shape shape() {
        return rankSet.shape();
    }

    /** The experts in a rank's slots; none for a rank that the placement does not span. */
    public int[] slotsOf(int layer, int rank) {
        int width = shape().slotsPerRank();
        return rank < shape().ranks()
                ? Arrays.copyOfRange(experts[layer], rank * width, (rank + 1) * width)
                : new int[0];
    }

    public double balance(long[][] loads) {
        return Placements.balance(loads, experts, shape().ranks());
    }

    /** By layer and rank. */
    public double[][] rankLoads(long[][] loads) {
        return Placements.rankLoads(loads, experts, shape().ranks());
    }
}

package dev.ballast.experts.rules;

import dev.ballast.experts.planner.Dispatch;
import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.Shape;
import java.util.Arrays;
import java.util.Set;
import java.util.stream.IntStream;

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

    public boolean isSameAs(Placement other) {
        return rankSet.equals(other.rankSet) && Arrays.deepEquals(experts, other.experts);
    }

    /** The experts, with the slots of these ranks emptied. */
    public int[][] without(Set<Integer> ranks) {
        int width = shape().slotsPerRank();
        return ranks.isEmpty()
                ? experts
                : Arrays.stream(experts)
                        .map(row -> IntStream.range(0, row.length)
                                .map(slot -> ranks.contains(slot / width) ? Placements.EMPTY : row[slot])
                                .toArray())
                        .toArray(int[][]::new);
    }

    public double balance(long[][] loads, Dispatch dispatch) {
        return Placements.balance(loads, without(rankSet.deadRanks()), shape(), dispatch);
    }

    /** By layer and rank. */
    public double[][] rankLoads(long[][] loads, Dispatch dispatch) {
        return Placements.rankLoads(loads, without(rankSet.deadRanks()), shape(), dispatch);
    }
}

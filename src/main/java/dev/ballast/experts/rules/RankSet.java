package dev.ballast.experts.rules;

import dev.ballast.experts.planner.Shape;
import java.util.SortedSet;
import java.util.stream.IntStream;

/** The ranks that a placement spans, and which of them are dead. */
public record RankSet(Shape shape, SortedSet<Integer> deadRanks) {
    public boolean isAlive(int rank) {
        return rank < shape.ranks() && !deadRanks.contains(rank);
    }

    public IntStream aliveRanks() {
        return IntStream.range(0, shape.ranks()).filter(this::isAlive);
    }
}

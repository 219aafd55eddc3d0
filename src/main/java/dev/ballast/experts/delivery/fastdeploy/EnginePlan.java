package dev.ballast.experts.delivery.fastdeploy;

import dev.ballast.experts.planner.Shape;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** The last plan that an instance made, and the loads that it made it from. It is written before any weight is loaded. */
record EnginePlan(long[][] loads, int[][] placement) {
    /** Every start of the engine writes its start-up layout, with a load of 1 for each expert. */
    boolean isFromStart() {
        return counts().allMatch(count -> count == 1);
    }

    /** The engine sums its counters in 32 bits. */
    boolean hasWrapped() {
        return counts().anyMatch(count -> count < 0);
    }

    boolean fits(Shape shape) {
        return loads.length == shape.layers()
                && placement.length == shape.layers()
                && Stream.of(loads).allMatch(row -> row != null && row.length == shape.experts())
                && Stream.of(placement)
                        .allMatch(row -> row != null
                                && row.length == shape.slots()
                                && IntStream.of(row).allMatch(expert -> expert >= 0 && expert < shape.experts()));
    }

    private LongStream counts() {
        return Stream.of(loads).flatMapToLong(LongStream::of);
    }
}

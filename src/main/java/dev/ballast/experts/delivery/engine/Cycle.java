package dev.ballast.experts.delivery.engine;

import dev.ballast.experts.planner.Routing;
import dev.ballast.experts.rules.Deployment;
import dev.ballast.experts.rules.Placement;
import dev.ballast.experts.rules.RankSet;
import dev.ballast.experts.rules.trial.Timing;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One cycle of a replica, checked against its job.
 *
 * @param held what the engine holds now
 * @param target the ranks that the answer is for
 * @param asksShadow whether it will run its own balancer whatever the answer
 */
record Cycle(
        @Nullable String incarnation,
        Deployment deployment,
        boolean asksShadow,
        Placement held,
        RankSet target,
        Counted counted,
        List<Timing> timing,
        double stallSeconds) {

    /** The load since its last cycle. {@code routingFault} is why its routing could not be read. */
    record Counted(
            long[][] counts,
            List<long[][]> steps,
            @Nullable Routing routing,
            @Nullable String routingFault,
            long @Nullable [][] rankLoads) {}

    long tokens() {
        return Stream.of(counted.counts()).flatMapToLong(LongStream::of).sum();
    }

    /** Mean over peak of what the living ranks really got. Null unless the engine said. */
    @Nullable
    Double measuredBalance() {
        long[][] rankLoads = counted.rankLoads();
        if (rankLoads == null) {
            return null;
        }
        double totals = Stream.of(rankLoads)
                .flatMapToLong(LongStream::of)
                .asDoubleStream()
                .sum();
        double peaks = Stream.of(rankLoads)
                .mapToDouble(row -> LongStream.of(row).max().orElse(0))
                .sum();
        return peaks == 0
                ? null
                : Math.min(1, totals / Math.max(1, held.rankSet().aliveRanks().count()) / peaks);
    }
}

package dev.ballast.federation.selection;

import org.jspecify.annotations.Nullable;

/**
 * All that a selector knows beside the candidates.
 *
 * @param fairShare the share of places that {@link SelectorKind#BALANCED} gives to those who have waited longest
 * @param percentile Oort's preferred duration, from its {@link Pacer}
 * @param turn in an asynchronous job, which gives its places one by one: about how many it has given before
 */
public record Situation(
        int round,
        Timing timing,
        boolean adaptIterations,
        double fairShare,
        int percentile,
        @Nullable Long turn) {
    public int iterations(Candidate client) {
        return adaptIterations
                ? timing.fittedIterations(client)
                : timing.workload().iterations();
    }

    /** A share of some places, with the fractions that the {@code before} earlier places left over. */
    static int share(double share, int places, long before) {
        return (int) Math.min(places, Math.floor(share * (before + places)) - Math.floor(share * before));
    }

    double seconds(Candidate client) {
        return timing.seconds(client, iterations(client));
    }
}

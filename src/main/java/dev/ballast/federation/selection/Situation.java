package dev.ballast.federation.selection;

/**
 * All that a selector knows beside the candidates.
 *
 * @param fairShare the share of places that {@link SelectorKind#BALANCED} gives to those who have waited longest
 * @param percentile Oort's preferred duration, from its {@link Pacer}
 */
public record Situation(int round, Timing timing, boolean adaptIterations, double fairShare, int percentile) {
    public int iterations(Candidate client) {
        return adaptIterations
                ? timing.fittedIterations(client)
                : timing.workload().iterations();
    }

    double seconds(Candidate client) {
        return timing.seconds(client, iterations(client));
    }
}

package dev.ballast.federation.selection;

import java.util.List;
import java.util.stream.Stream;

/**
 * Oort's pacer: admits slower clients when the utility that rounds gather stalls.
 *
 * @param utilities for each of the latest rounds, the mean utility of the clients that were chosen for it
 */
public record Pacer(int percentile, List<Double> utilities) {
    public static final Pacer START = new Pacer(30, List.of());

    private static final int WINDOW = 20;
    private static final int STEP = 5;

    /** The pacer for the round after {@code round}. */
    public Pacer after(int round, double meanUtility) {
        List<Double> latest = Stream.concat(utilities.stream(), Stream.of(meanUtility))
                .skip(Math.max(0, utilities.size() + 1 - 2 * WINDOW))
                .toList();
        if (latest.size() < 2 * WINDOW || round % WINDOW != 0) {
            return new Pacer(percentile, latest);
        }
        double before = sum(latest.subList(0, WINDOW));
        double change = Math.abs(sum(latest.subList(WINDOW, 2 * WINDOW)) - before);
        if (change <= 0.1 * before) {
            return new Pacer(Math.min(100, percentile + STEP), latest);
        }
        return new Pacer(change >= 5 * before ? Math.max(STEP, percentile - STEP) : percentile, latest);
    }

    private static double sum(List<Double> values) {
        return values.stream().mapToDouble(Double::doubleValue).sum();
    }
}

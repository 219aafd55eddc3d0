package dev.ballast.demo;

import java.util.Arrays;
import java.util.Random;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;

/** How often each expert is picked, as it drifts. */
final class Popularity {
    private static final double DRIFT = 0.16;

    private final Random random;
    private final double[][] levels;

    Popularity(int layers, int experts, Random random) {
        this.random = random;
        this.levels = new double[layers][experts];
        for (double[] layer : levels) {
            Arrays.setAll(layer, expert -> random.nextGaussian());
        }
    }

    /** A random walk that keeps its spread. */
    void drift() {
        for (double[] layer : levels) {
            Arrays.setAll(
                    layer, expert -> Math.sqrt(1 - DRIFT * DRIFT) * layer[expert] + DRIFT * random.nextGaussian());
        }
    }

    long[][] counts() {
        return Stream.of(levels)
                .map(layer -> DoubleStream.of(layer)
                        .mapToLong(level -> Math.round(100 * Math.exp(0.8 * level) * random.nextDouble(0.7, 1.3)))
                        .toArray())
                .toArray(long[][]::new);
    }
}

package dev.ballast.console;

import dev.ballast.platform.store.Documents;
import java.util.Arrays;
import java.util.stream.IntStream;

/**
 * Each rank's load as a percentage of its layer's mean, for heatmap.js to draw.
 *
 * @param layers the number of each row. Layers with no load have no row
 * @param hottest the largest percentage
 */
public record HeatMap(String title, int[] layers, int[][] percent, int hottest) {
    static HeatMap of(String title, double[][] rankLoads) {
        int[] layers = IntStream.range(0, rankLoads.length)
                .filter(layer -> Arrays.stream(rankLoads[layer]).sum() > 0)
                .toArray();
        int[][] percent = Arrays.stream(layers)
                .mapToObj(layer -> percentOfMean(rankLoads[layer]))
                .toArray(int[][]::new);
        return new HeatMap(
                title,
                layers,
                percent,
                Arrays.stream(percent).flatMapToInt(Arrays::stream).max().orElse(0));
    }

    public String json() {
        return Documents.write(this);
    }

    private static int[] percentOfMean(double[] loads) {
        double mean = Arrays.stream(loads).average().orElseThrow();
        return Arrays.stream(loads)
                .mapToInt(load -> (int) Math.round(100 * load / mean))
                .toArray();
    }
}

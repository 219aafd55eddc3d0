package dev.ballast.console;

import dev.ballast.platform.store.Documents;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * Each rank's load as a percentage of its layer's mean, for heatmap.js to draw.
 *
 * @param layers the number of each row. Layers with no load have no row
 * @param hottest the row and the rank of the largest percentage
 */
public record HeatMap(String title, int[] layers, int[][] percent, int[] hottest) {
    /** For rows that are not the model's layers from 0 on. */
    static HeatMap numbered(String title, double[][] rankLoads, List<Integer> layerOfRow) {
        HeatMap byRow = of(title, rankLoads, Set.of());
        return new HeatMap(
                title, Arrays.stream(byRow.layers).map(layerOfRow::get).toArray(), byRow.percent, byRow.hottest);
    }

    /** Dead ranks are no part of the mean. */
    static HeatMap of(String title, double[][] rankLoads, Set<Integer> deadRanks) {
        int[] layers = IntStream.range(0, rankLoads.length)
                .filter(layer -> Arrays.stream(rankLoads[layer]).sum() > 0)
                .toArray();
        int[][] percent = Arrays.stream(layers)
                .mapToObj(layer -> percentOfMean(rankLoads[layer], deadRanks))
                .toArray(int[][]::new);
        int[] hottest = {0, 0};
        for (int row = 0; row < percent.length; row++) {
            for (int rank = 0; rank < percent[row].length; rank++) {
                hottest = percent[row][rank] > percent[hottest[0]][hottest[1]] ? new int[] {row, rank} : hottest;
            }
        }
        return new HeatMap(title, layers, percent, hottest);
    }

    public String busiest() {
        return "Busiest rank: %d%% of its layer's mean, for rank %d in layer %d"
                .formatted(percent[hottest[0]][hottest[1]], hottest[1], layers[hottest[0]]);
    }

    public String json() {
        return Documents.write(this);
    }

    private static int[] percentOfMean(double[] loads, Set<Integer> deadRanks) {
        double mean = Arrays.stream(loads).sum()
                / (loads.length
                        - deadRanks.stream().filter(rank -> rank < loads.length).count());
        return Arrays.stream(loads)
                .mapToInt(load -> (int) Math.round(100 * load / mean))
                .toArray();
    }
}

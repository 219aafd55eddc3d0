package dev.ballast.experts.formats;

import java.time.Instant;

/**
 * A placement with all that an engine's file may say about it.
 *
 * @param placement [layer][slot], with a row for every layer of the model; -1 is a slot that holds nothing
 * @param loads [layer][expert], the counts that the placement was planned for
 */
public record PlacementExport(
        ModelLayers layers,
        int experts,
        int ranks,
        int[][] placement,
        long[][] loads,
        Instant at,
        long planningMillis) {
    public PlacementExport {
        if (placement.length != layers.count()) {
            throw new IllegalArgumentException(placement.length + " rows for " + layers.inWords());
        }
    }

    int slots() {
        return placement[0].length;
    }

    int slotsPerRank() {
        return slots() / ranks;
    }
}

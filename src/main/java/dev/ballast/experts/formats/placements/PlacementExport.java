package dev.ballast.experts.formats.placements;

import dev.ballast.experts.formats.model.ModelLayers;
import java.time.Instant;

/**
 * A placement with all that an engine's file may say about it.
 *
 * @param placement [layer][slot], with a row for every layer of the model; -1 is a slot that holds nothing
 * @param loads [layer][expert], the counts that the placement was planned for
 * @param pinnedExperts the model's shared experts if each rank holds one in a further slot, as under vllm-ascend's
 *     mix_placement, or else 0
 */
public record PlacementExport(
        ModelLayers layers,
        int experts,
        int ranks,
        int[][] placement,
        long[][] loads,
        Instant at,
        long planningMillis,
        int pinnedExperts) {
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

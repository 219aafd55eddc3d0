package dev.ballast.experts.delivery.ranks;

import dev.ballast.experts.rules.ranks.Fetch;
import dev.ballast.experts.rules.ranks.Instruction;
import java.util.stream.IntStream;

/**
 * One process of a rank. A slot's weights are the number of the expert that they really are, and the process gets them
 * only by copying what each fetch names, so a wrong source leaves a wrong number.
 */
final class SimulatedRank {
    final int rank;
    final String incarnation;

    /** By layer and slot. Null until it has loaded a placement, and it serves nothing until then. */
    int[][] weights;

    long version;
    long sequence;

    /** What it was told and has not yet acted on. */
    Instruction inbox;

    /** The STAGE that it has carried out, and what that left beside the live weights. */
    Instruction staged;

    int[][] stagedWeights;
    long offeredStep;

    SimulatedRank(int rank, String incarnation) {
        this.rank = rank;
        this.incarnation = incarnation;
    }

    /** Null when a source is not there. With {@code orDisk}, the disk stands in for such a source. */
    int[][] copy(Instruction told, int layers, SimulatedRank[] peers, boolean orDisk) {
        int[][] built = weights == null ? new int[layers][0] : weights.clone();
        for (Instruction.LayerAssignment part : told.layers()) {
            int[] own = built[part.layer()];
            int[] row = IntStream.of(part.slots())
                    .map(expert -> IntStream.of(own).anyMatch(held -> held == expert) ? expert : -1)
                    .toArray();
            for (Fetch fetch : part.fetch()) {
                SimulatedRank source = fetch.sourceRank() == null ? null : peers[fetch.sourceRank()];
                if (source != null && source.weights != null) {
                    row[fetch.slot()] = source.weightsAt(part.layer(), fetch.sourceSlot());
                } else if (fetch.sourceRank() == null || orDisk) {
                    row[fetch.slot()] = fetch.expert();
                } else {
                    return null;
                }
            }
            built[part.layer()] = row;
        }
        return built;
    }

    int weightsAt(int layer, int slot) {
        return slot < weights[layer].length ? weights[layer][slot] : -1;
    }
}

package dev.ballast.experts.model;

import jakarta.persistence.Embeddable;

/** A {@link Layout} in columns. */
@Embeddable
public record StoredLayout(int ranks, int nodes, String deadRanks, byte[] placement) {
    public static StoredLayout of(Layout layout) {
        StoredTopology topology = StoredTopology.of(layout.topology());
        return new StoredLayout(
                topology.ranks(), topology.nodes(), topology.deadRanks(), Matrices.pack(layout.placement()));
    }

    public Layout read(ExpertSettings settings) {
        return new Layout(new StoredTopology(ranks, nodes, deadRanks).read(settings), Matrices.unpackInts(placement));
    }
}

package dev.ballast.experts.model;

import dev.ballast.platform.store.Documents;
import jakarta.persistence.Embeddable;
import java.util.TreeSet;

/** A {@link Topology} in columns. */
@Embeddable
record StoredTopology(int ranks, int nodes, String deadRanks) {
    static StoredTopology of(Topology topology) {
        return new StoredTopology(
                topology.shape().ranks(), topology.shape().nodes(), Documents.write(topology.deadRanks()));
    }

    Topology read(ExpertSettings settings) {
        return new Topology(
                settings.shapeOn(ranks, nodes), new TreeSet<>(Documents.readList(deadRanks, Integer.class)));
    }
}

package dev.ballast.federation.selection;

import java.util.List;
import java.util.random.RandomGenerator;

/** One way to choose. */
interface Selector {
    /**
     * Picks exactly {@code count} clients.
     *
     * @param eligible at least {@code count} distinct clients in random order, which breaks all ties
     */
    Selection select(List<Candidate> eligible, int count, Situation situation, RandomGenerator random);

    /** Why an eligible client was passed over. */
    String whyNot(Candidate client, Situation situation, Cutoff cutoff);
}

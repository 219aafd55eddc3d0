package dev.ballast.federation.selection;

import java.util.List;
import java.util.random.RandomGenerator;

/** Gives each client the same chance, which is 1 when there is a place for everyone. */
final class UniformSelector implements Selector {
    @Override
    public Selection select(List<Candidate> eligible, int count, Situation situation, RandomGenerator random) {
        String reason = count == eligible.size()
                ? "every eligible client had a place"
                : "it was drawn at random, as one of " + count + " among " + eligible.size();
        List<Pick> picks = eligible.stream()
                .limit(count)
                .map(client -> new Pick(client, false, reason))
                .toList();
        return new Selection(picks, new Cutoff(eligible.size(), count, 0, null));
    }

    @Override
    public String whyNot(Candidate client, Situation situation, Cutoff cutoff) {
        return "it was not among the " + cutoff.places() + " drawn at random from " + cutoff.eligible();
    }
}

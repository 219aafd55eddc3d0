package dev.ballast.federation.selection;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.stream.Stream;

/** The selectors that a job can name. */
public enum SelectorKind {
    BALANCED,
    OORT,
    FEDCS,
    POWER_OF_CHOICE,
    RANDOM,
    EVERYONE;

    /** Exactly min(count, eligible) distinct clients, whatever order they are given in. Those with no data come last. */
    public Selection select(List<Candidate> eligible, int count, Situation situation, long seed) {
        // Random's first values are alike for neighbouring seeds, so the seed is mixed first.
        Random random = new Random(new SplittableRandom(seed).nextLong());
        List<Candidate> shuffled = new ArrayList<>(eligible);
        shuffled.sort(Comparator.comparing(Candidate::id));
        Collections.shuffle(shuffled, random);
        List<Candidate> withData =
                shuffled.stream().filter(client -> !client.hasNoData()).toList();
        Selection selection = selector().select(withData, Math.min(count, withData.size()), situation, random);
        Stream<Pick> rest = shuffled.stream()
                .filter(Candidate::hasNoData)
                .limit(count - selection.picks().size())
                .map(client -> Pick.because(client, "it declared no samples, but no other client was free"));
        return new Selection(Stream.concat(selection.picks().stream(), rest).toList(), selection.cutoff());
    }

    public String whyNot(Candidate client, Situation situation, Cutoff cutoff) {
        return client.hasNoData() ? "it declared no samples" : selector().whyNot(client, situation, cutoff);
    }

    private Selector selector() {
        return switch (this) {
            case BALANCED -> new BalancedSelector();
            case OORT -> new OortSelector();
            case FEDCS -> new FedCsSelector();
            case POWER_OF_CHOICE -> new PowerOfChoiceSelector();
            case RANDOM, EVERYONE -> new UniformSelector();
        };
    }
}

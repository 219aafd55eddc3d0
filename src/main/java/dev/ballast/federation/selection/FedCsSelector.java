package dev.ballast.federation.selection;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.ToDoubleFunction;
import java.util.random.RandomGenerator;

/**
 * Nishio and Yonetani's FedCS, for independent links: asks a random tenth of the clients, and takes the quickest that
 * fit the deadline. Places left over go to the quickest of all the others.
 */
final class FedCsSelector implements Selector {
    private static final double ASKED_SHARE = 0.1;
    private static final int LEAST_ASKED_PER_PLACE = 2;

    @Override
    public Selection select(List<Candidate> eligible, int count, Situation situation, RandomGenerator random) {
        double deadline = situation.timing().workload().deadlineSeconds();
        ToDoubleFunction<Candidate> quickness = client -> -situation.seconds(client);
        List<Candidate> fitting = eligible.stream()
                .limit(Math.max((long) (ASKED_SHARE * eligible.size()), (long) LEAST_ASKED_PER_PLACE * count))
                .filter(client -> situation.seconds(client) <= deadline)
                .toList();
        List<Candidate> chosen = new ArrayList<>(Ranking.top(fitting, count, quickness));
        chosen.addAll(Ranking.top(Ranking.without(eligible, chosen), count - chosen.size(), quickness));
        List<Pick> picks = chosen.stream()
                .map(client -> Pick.because(
                        client,
                        "its predicted %.1f s %s",
                        situation.seconds(client),
                        situation.seconds(client) <= deadline
                                ? "fit the deadline, and were among the shortest"
                                : "miss the deadline, but too few clients fit it"))
                .toList();
        double slowest = chosen.stream().mapToDouble(situation::seconds).max().orElse(0);
        return new Selection(picks, new Cutoff(eligible.size(), count, slowest, null));
    }

    @Override
    public String whyNot(Candidate client, Situation situation, Cutoff cutoff) {
        double seconds = situation.seconds(client);
        return seconds > cutoff.bar()
                ? String.format(
                        Locale.ROOT, "it would take %.1f s, and the slowest chosen %.1f s", seconds, cutoff.bar())
                : "it was quick enough, but was not among those asked at random, or lost a tie";
    }
}

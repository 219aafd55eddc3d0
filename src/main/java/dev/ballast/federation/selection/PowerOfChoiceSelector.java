package dev.ballast.federation.selection;

import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.random.RandomGenerator;

/** Cho, Wang and Joshi's rpow-d: draws twice the places by data share, and keeps the highest last-reported losses. */
final class PowerOfChoiceSelector implements Selector {
    private static final int DRAWN_PER_PLACE = 2;

    @Override
    public Selection select(List<Candidate> eligible, int count, Situation situation, RandomGenerator random) {
        List<Candidate> drawn = Ranking.draw(
                eligible, DRAWN_PER_PLACE * count, situation.timing().workload()::samples, random);
        Set<Candidate> pool = Set.copyOf(drawn);
        // Back in the shuffled order, or ties would go to the larger data sets a second time.
        List<Candidate> chosen =
                Ranking.top(eligible.stream().filter(pool::contains).toList(), count, PowerOfChoiceSelector::loss);
        List<Pick> picks = chosen.stream()
                .map(client -> client.statistics().explored()
                        ? Pick.because(
                                client, "its loss of %.4g was among the highest of %d drawn", loss(client), pool.size())
                        : Pick.because(client, "it was drawn, and had reported no loss yet"))
                .toList();
        double bar = chosen.isEmpty() ? 0 : loss(chosen.get(count - 1));
        return new Selection(picks, new Cutoff(eligible.size(), count, bar, null));
    }

    @Override
    public String whyNot(Candidate client, Situation situation, Cutoff cutoff) {
        if (loss(client) >= cutoff.bar()) {
            return "it missed the draw by data share, or lost a tie";
        }
        return cutoff.bar() == Double.MAX_VALUE
                ? "clients that had reported no loss yet took all the places"
                : String.format(
                        Locale.ROOT, "its loss of %.4g is below the lowest chosen, %.4g", loss(client), cutoff.bar());
    }

    private static double loss(Candidate client) {
        return client.statistics().explored() ? client.statistics().loss() : Double.MAX_VALUE;
    }
}

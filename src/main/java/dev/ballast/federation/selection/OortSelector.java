package dev.ballast.federation.selection;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.ToDoubleFunction;
import java.util.random.RandomGenerator;

/**
 * Oort (Lai et al., OSDI 2021) with FedScale's parameters. When exploiting or exploring runs short of clients, the
 * other takes its places.
 */
final class OortSelector implements Selector {
    private static final double FIRST_EXPLORATION = 0.9;
    private static final double EXPLORATION_DECAY = 0.98;
    private static final double LEAST_EXPLORATION = 0.3;
    private static final double CLIP_QUANTILE = 0.9;
    private static final double CUT_OFF = 0.05;
    private static final int LEAST_POOL_PER_PLACE = 10;
    private static final int EXPLORATION_WINDOW = 5;

    @Override
    public Selection select(List<Candidate> eligible, int count, Situation situation, RandomGenerator random) {
        UtilityScale scale = scale(eligible, situation);
        List<Candidate> explored = eligible.stream()
                .filter(client -> client.statistics().explored())
                .toList();
        List<Candidate> unexplored = Ranking.without(eligible, explored);
        double exploration =
                Math.max(FIRST_EXPLORATION * Math.pow(EXPLORATION_DECAY, situation.round()), LEAST_EXPLORATION);
        int toExplore = Situation.share(exploration, count, requireNonNullElse(situation.turn(), 0L));
        int exploiting = Math.min(explored.size(), count - Math.min(toExplore, unexplored.size()));
        int exploring = count - exploiting;

        ToDoubleFunction<Candidate> score = client -> score(client, situation, scale);
        List<Candidate> pool = pool(explored, exploiting, score);
        List<Pick> picks = new ArrayList<>();
        for (Candidate client : Ranking.draw(pool, exploiting, score, random)) {
            picks.add(Pick.because(client, "it was drawn by its score of %.3g", score.applyAsDouble(client))
                    .forItsUtility());
        }
        ToDoubleFunction<Candidate> promise =
                client -> utility(client, situation) * scale.penalty(situation.seconds(client));
        List<Candidate> promising = Ranking.top(unexplored, EXPLORATION_WINDOW * exploring, promise);
        for (Candidate client : Ranking.draw(promising, exploring, promise, random)) {
            picks.add(Pick.because(client, "it was drawn for exploration, having reported no loss yet"));
        }
        double bar = pool.stream().mapToDouble(score).min().orElse(0);
        return new Selection(picks, new Cutoff(eligible.size(), count, bar, scale));
    }

    @Override
    public String whyNot(Candidate client, Situation situation, Cutoff cutoff) {
        if (!client.statistics().explored()) {
            return "it has reported no loss yet, and missed the draw for exploration, which favours data and speed";
        }
        UtilityScale scale = requireNonNull(cutoff.scale());
        double score = score(client, situation, scale);
        return String.format(
                Locale.ROOT,
                "its score of %.3g (utility %.4g, times %.2f for its %.1f s) %s %.3g",
                score,
                utility(client, situation),
                scale.penalty(situation.seconds(client)),
                situation.seconds(client),
                score < cutoff.bar() ? "is below the cut-off of" : "lost the draw among the scores from",
                cutoff.bar());
    }

    static UtilityScale scale(List<Candidate> eligible, Situation situation) {
        double preferred =
                Ranking.quantile(eligible.stream().mapToDouble(situation::seconds), situation.percentile() / 100.0, 0);
        return UtilityScale.of(
                eligible.stream().mapToDouble(client -> utility(client, situation)), CLIP_QUANTILE, preferred, 1);
    }

    static double score(Candidate client, Situation situation, UtilityScale scale) {
        return scale.score(
                utility(client, situation),
                situation.round(),
                client.statistics().reportedRound(),
                situation.seconds(client));
    }

    private static double utility(Candidate client, Situation situation) {
        double loss = client.statistics().explored() ? client.statistics().lossRms() : 1;
        return situation.timing().workload().utility(client, situation.iterations(client), loss);
    }

    private static List<Candidate> pool(List<Candidate> explored, int places, ToDoubleFunction<Candidate> score) {
        List<Candidate> best = Ranking.top(explored, LEAST_POOL_PER_PLACE * places + 1, score);
        if (best.size() == explored.size()) {
            return best;
        }
        double threshold = Math.min(
                CUT_OFF * score.applyAsDouble(best.get(places)), score.applyAsDouble(best.get(best.size() - 1)));
        return explored.stream()
                .filter(client -> score.applyAsDouble(client) >= threshold)
                .toList();
    }
}

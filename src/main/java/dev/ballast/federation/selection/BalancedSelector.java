package dev.ballast.federation.selection;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.ToDoubleFunction;
import java.util.random.RandomGenerator;

/**
 * Ballast's default. A share of the places goes to those who have waited longest. The rest go by Oort's score of the
 * work that each client would be given, times the chance that it delivers.
 */
final class BalancedSelector implements Selector {
    private static final double CLIP_QUANTILE = 0.95;

    /** Results that a newcomer is credited with, so that one lost round does not bury it. */
    private static final double TRUST = 2;

    @Override
    public Selection select(List<Candidate> eligible, int count, Situation situation, RandomGenerator random) {
        UtilityScale scale = scale(eligible, situation);
        ToDoubleFunction<Candidate> score = client -> score(client, situation, scale);
        List<Candidate> waited = Ranking.top(
                eligible,
                fairPlaces(count, situation),
                client -> -client.statistics().waitingSince());
        List<Candidate> best = Ranking.top(Ranking.without(eligible, waited), count - waited.size(), score);

        List<Pick> picks = new ArrayList<>();
        for (Candidate client : waited) {
            picks.add(Pick.because(client, "it had waited longest, and so had a place under the fairness floor"));
        }
        for (Candidate client : best) {
            picks.add(Pick.because(client, "%s was among the highest", describe(client, situation, scale))
                    .forItsUtility());
        }
        double bar = best.stream().mapToDouble(score).min().orElse(0);
        return new Selection(picks, new Cutoff(eligible.size(), count, bar, scale));
    }

    @Override
    public String whyNot(Candidate client, Situation situation, Cutoff cutoff) {
        if (fairPlaces(cutoff.places(), situation) == cutoff.places()) {
            return "all the places went to clients that had waited at least as long";
        }
        return String.format(
                Locale.ROOT,
                "%s did not beat the lowest chosen, %.3g",
                describe(client, situation, requireNonNull(cutoff.scale())),
                cutoff.bar());
    }

    /** Fractions of a place carry over from round to round, so that small rounds have a floor too. */
    private static int fairPlaces(int count, Situation situation) {
        if (situation.turn() != null) {
            return Situation.share(situation.fairShare(), count, situation.turn());
        }
        double each = situation.fairShare() * count;
        return (int) Math.min(count, Math.floor(each * situation.round()) - Math.floor(each * (situation.round() - 1)));
    }

    private static UtilityScale scale(List<Candidate> eligible, Situation situation) {
        double hopefulLoss = Ranking.quantile(
                eligible.stream()
                        .map(Candidate::statistics)
                        .filter(ClientStatistics::explored)
                        .mapToDouble(ClientStatistics::lossRms),
                CLIP_QUANTILE,
                1);
        return UtilityScale.of(
                eligible.stream().mapToDouble(client -> utility(client, situation, hopefulLoss)),
                CLIP_QUANTILE,
                situation.timing().paceSeconds(),
                hopefulLoss);
    }

    private static double score(Candidate client, Situation situation, UtilityScale scale) {
        double utility = utility(client, situation, scale.unexploredLoss());
        int reportedRound = Math.max(1, client.statistics().reportedRound());
        return scale.score(utility, situation.round(), reportedRound, situation.seconds(client))
                * chanceToDeliver(client, situation);
    }

    private static double utility(Candidate client, Situation situation, double unexploredLoss) {
        double loss = client.statistics().explored() ? client.statistics().lossRms() : unexploredLoss;
        return situation.timing().workload().utility(client, situation.iterations(client), loss);
    }

    private static double chanceToDeliver(Candidate client, Situation situation) {
        double stays = client.stayingSeconds() > 0 ? Math.exp(-situation.seconds(client) / client.stayingSeconds()) : 1;
        return stays
                * (client.statistics().reports() + TRUST)
                / (client.statistics().chosen() + TRUST);
    }

    private static String describe(Candidate client, Situation situation, UtilityScale scale) {
        return String.format(
                Locale.ROOT,
                "its score of %.3g (utility %.4g in %.1f s, with a %.0f%% chance to deliver)",
                score(client, situation, scale),
                utility(client, situation, scale.unexploredLoss()),
                situation.seconds(client),
                100 * chanceToDeliver(client, situation));
    }
}

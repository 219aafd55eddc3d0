package dev.ballast.federation.selection;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.ToDoubleFunction;
import java.util.random.RandomGenerator;

/**
 * Ballast's default, under which a client's speed decides when it trains but not how often.
 *
 * <p>It draws up a shortlist without regard to speed: a share of those who have waited longest, and the rest by Oort's
 * utility times the chance to deliver. A round is as slow as its slowest client, so the shortlist is cut into tiers by
 * speed, and the round goes to the tier of the one that has waited longest.
 */
final class BalancedSelector implements Selector {
    private static final double CLIP_QUANTILE = 0.95;

    /** Results that a newcomer is credited with, so that one lost round does not bury it. */
    private static final double TRUST = 2;

    /** Makes clients that are nearly alike take turns, where the slightest edge would win every time. */
    private static final double COST_OF_A_TURN = 0.001;

    /** More tiers make rounds shorter, but reach further down the ranking. */
    private static final int TIERS = 3;

    /** Tiers save little unless the slowest client takes this many times as long as the quickest. */
    private static final double UNEVEN_SPEEDS = 2;

    @Override
    public Selection select(List<Candidate> eligible, int count, Situation situation, RandomGenerator random) {
        UtilityScale scale = scale(eligible, situation);
        ToDoubleFunction<Candidate> score = client -> score(client, situation, scale);
        int tiers = tiers(eligible, count, situation);
        List<Candidate> waited = Ranking.top(
                eligible,
                tiers * fairPlaces(count, situation),
                client -> -client.statistics().waitingSince());
        List<Candidate> best = Ranking.top(Ranking.without(eligible, waited), tiers * count - waited.size(), score);

        List<Pick> shortlist = new ArrayList<>();
        for (Candidate client : waited) {
            shortlist.add(Pick.because(client, "it had waited longest, and so had a place under the fairness floor"));
        }
        for (Candidate client : best) {
            shortlist.add(Pick.because(client, "%s was among the highest", describe(client, situation, scale))
                    .forItsUtility());
        }
        Optional<Pick> due = shortlist.stream()
                .min(Comparator.comparingInt(pick -> pick.client().statistics().waitingSince()));
        // Were equal times left in the order of the list, the one that is due would lean to the quicker tier.
        shortlist.sort(Comparator.comparing(
                Pick::client, Comparator.comparingDouble(situation::seconds).thenComparing(Candidate::id)));
        int first = due.map(pick -> shortlist.indexOf(pick) / count * count).orElse(0);
        double bar = best.stream().mapToDouble(score).min().orElse(0);
        return new Selection(shortlist.subList(first, first + count), new Cutoff(eligible.size(), count, bar, scale));
    }

    @Override
    public String whyNot(Candidate client, Situation situation, Cutoff cutoff) {
        if (situation.turn() != null) {
            // The cutoff is that of the round's first place alone.
            return "whenever a place fell vacant, another client had waited longer or had a higher score";
        }
        if (fairPlaces(cutoff.places(), situation) == cutoff.places()) {
            return "all the places went to clients that had waited at least as long";
        }
        if (score(client, situation, requireNonNull(cutoff.scale())) > cutoff.bar()) {
            return "it was the turn of clients of another speed";
        }
        return String.format(
                Locale.ROOT,
                "%s did not beat the lowest on the shortlist, %.3g",
                describe(client, situation, requireNonNull(cutoff.scale())),
                cutoff.bar());
    }

    /** In an asynchronous job nobody waits for anyone, so it needs no tiers. */
    private static int tiers(List<Candidate> eligible, int count, Situation situation) {
        DoubleSummaryStatistics seconds =
                eligible.stream().mapToDouble(situation::seconds).summaryStatistics();
        boolean pays = situation.turn() == null && count > 0 && seconds.getMax() > UNEVEN_SPEEDS * seconds.getMin();
        return pays ? Math.min(TIERS, eligible.size() / count) : 1;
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
        return scale.score(utility, situation.round(), reportedRound)
                * chanceToDeliver(client, situation)
                / (1 + COST_OF_A_TURN * client.statistics().chosen());
    }

    private static double utility(Candidate client, Situation situation, double unexploredLoss) {
        double loss = client.statistics().explored() ? client.statistics().lossRms() : unexploredLoss;
        return situation.timing().workload().utility(client, situation.timing().mostIterations(), loss);
    }

    private static double chanceToDeliver(Candidate client, Situation situation) {
        if (situation.seconds(client) > situation.timing().workload().deadlineSeconds()) {
            return 0;
        }
        // Over the median client's time and not its own, which would favour the quick.
        double pace = situation.timing().paceSeconds();
        double stays = client.stayingSeconds() > 0 ? Math.exp(-pace / client.stayingSeconds()) : 1;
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

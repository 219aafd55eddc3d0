package dev.ballast.federation.rules;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.ballast.federation.rules.Receipt.Outcome;
import dev.ballast.federation.selection.Workload;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;

/** The rules by which a result counts, at most once. Call {@link Rounds#advance()} afterwards. */
public final class Results {
    private final Federation federation;
    private final FederationRecords records;
    private final Effects effects;
    private final InstantSource clock;
    private final Places places;

    Results(Federation federation, FederationRecords records, Effects effects, InstantSource clock, Places places) {
        this.federation = federation;
        this.records = records;
        this.effects = effects;
        this.clock = clock;
        this.places = places;
    }

    public Receipt take(String id, TrainingResult result) {
        Receipt receipt = judge(id, result);
        effects.received(receipt);
        return receipt;
    }

    private Receipt judge(String id, TrainingResult result) {
        int number = result.round();
        Assignment assignment = records.assignment(number, id).orElse(null);
        if (assignment == null) {
            String detail = "client '" + id + "' has no assignment in round " + number;
            return new Receipt(
                    id,
                    number,
                    Outcome.UNASSIGNED,
                    false,
                    null,
                    null,
                    detail + "; report the round that came with its JOIN");
        }
        if (assignment.state().answered()) {
            return Receipt.of(assignment, Outcome.REPEATED, "the first answer stands, as " + assignment.state());
        }
        Client client = requireNonNull(records.clients(List.of(id)).get(id));
        new Explainer(federation, records).keepReason(client);
        Receipt receipt;
        if (result.failure() != null) {
            receipt = fail(assignment, result);
        } else if (result.samples() != null && result.samples() == 0) {
            receipt = fail(assignment, TrainingResult.failure(number, "it trained on no samples"));
        } else if (places.wanted(assignment)) {
            receipt = count(assignment, client, result.withSamples(client.samples()));
        } else {
            receipt = takeLate(assignment, client, result);
        }
        if (client.lastRound() == number && client.state() == ClientState.TRAINING) {
            client.become(ClientState.IDLE, clock.instant());
        }
        records.saveClients(List.of(client));
        return receipt;
    }

    private Receipt fail(Assignment assignment, TrainingResult result) {
        Assignment failed = places.move(assignment, assignment.becoming(AssignmentState.FAILED, result));
        effects.record(
                "CLIENT_FAILED",
                "Client " + failed.client() + " failed in round " + failed.round() + ": " + result.failure());
        return Receipt.of(failed, Outcome.FAILED, "the failure is noted: " + result.failure());
    }

    private Receipt takeLate(Assignment assignment, Client client, TrainingResult result) {
        Assignment late = places.move(assignment, assignment.becoming(AssignmentState.LATE, result));
        learn(client, assignment, result, false);
        String why = places.tooStale(late)
                ? "its staleness of %d is past the limit of %d"
                        .formatted(places.staleness(late), federation.settings().maxStaleness())
                : "round " + late.round() + " had closed";
        return Receipt.of(late, Outcome.LATE, why + ", so it does not count");
    }

    private Receipt count(Assignment assignment, Client client, TrainingResult result) {
        Round round = records.round(federation.round()).orElseThrow();
        Assignment live = assignment.state() == AssignmentState.DROPPED
                ? places.move(assignment, assignment.becoming(AssignmentState.TRAINING, null))
                : assignment;
        Assignment counted = places.move(live, live.counted(result, round.number(), places.staleness(live)));
        // A client that has never said how much data it has weighs as the samples that it was asked to train on.
        round.add(
                result,
                (double) assignment.iterationNum() * federation.settings().batchSize());
        learn(client, assignment, result, true);
        if (assignment.exploited() && result.loss() != null) {
            round.addUtility(workload()
                    .utility(
                            client.candidate(clock.instant()),
                            assignment.iterationNum(),
                            client.statistics().lossRms()));
        }
        return Receipt.of(counted, Outcome.COUNTED, "it counts in round " + round.number());
    }

    private void learn(Client client, Assignment assignment, TrainingResult result, boolean counted) {
        Instant now = clock.instant();
        double seconds = requireNonNullElse(
                result.seconds(), Duration.between(assignment.assignedAt(), now).toMillis() / 1000.0);
        int iterations = requireNonNullElse(result.iterations(), assignment.iterationNum());
        client.learn(result, counted, workload().secondsPerIteration(client.candidate(now), seconds, iterations));
    }

    private Workload workload() {
        return federation.settings().workload(federation.settings().roundDeadline());
    }
}

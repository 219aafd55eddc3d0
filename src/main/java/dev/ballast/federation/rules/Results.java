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
    private final Rounds rounds;

    Results(Federation federation, FederationRecords records, Effects effects, InstantSource clock, Rounds rounds) {
        this.federation = federation;
        this.records = records;
        this.effects = effects;
        this.clock = clock;
        this.rounds = rounds;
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
                    id, number, Outcome.UNASSIGNED, false, detail + "; report the round that came with its JOIN");
        }
        if (assignment.state().answered()) {
            return new Receipt(
                    id,
                    number,
                    Outcome.REPEATED,
                    assignment.state() == AssignmentState.COUNTED,
                    "the first answer stands, as " + assignment.state());
        }
        Round round = records.round(number).orElseThrow();
        Client client = requireNonNull(records.clients(List.of(id)).get(id));
        Receipt receipt;
        if (result.failure() != null) {
            rounds.move(round, assignment, AssignmentState.FAILED, result);
            effects.record("CLIENT_FAILED", "Client " + id + " failed in round " + number + ": " + result.failure());
            receipt = new Receipt(id, number, Outcome.FAILED, false, "the failure is noted");
        } else if (round.isOpen()) {
            count(round, assignment, client, result);
            receipt = new Receipt(id, number, Outcome.COUNTED, true, "it counts in round " + number);
        } else {
            rounds.move(round, assignment, AssignmentState.LATE, result);
            learn(client, assignment, result, false);
            receipt = new Receipt(
                    id, number, Outcome.LATE, false, "round " + number + " had closed, so it does not count");
        }
        if (client.lastRound() == number && client.state() == ClientState.TRAINING) {
            client.become(ClientState.IDLE, federation.round(), clock.instant());
        }
        records.saveClients(List.of(client));
        return receipt;
    }

    private void count(Round round, Assignment assignment, Client client, TrainingResult result) {
        Assignment live = assignment.state() == AssignmentState.DROPPED
                ? rounds.move(round, assignment, AssignmentState.TRAINING, null)
                : assignment;
        rounds.move(round, live, AssignmentState.COUNTED, result);
        round.add(result);
        learn(client, assignment, result, true);
        if (assignment.exploited() && result.loss() != null) {
            round.addUtility(workload()
                    .utility(
                            client.candidate(clock.instant()),
                            assignment.iterationNum(),
                            client.statistics().lossRms()));
        }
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

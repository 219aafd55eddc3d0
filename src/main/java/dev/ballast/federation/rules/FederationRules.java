package dev.ballast.federation.rules;

import dev.ballast.platform.Refusal;
import java.time.InstantSource;
import java.util.List;

/** One federation's rules, bound to its records. It is plain Java, so that a simulation can drive it on its own clock. */
public record FederationRules(
        Federation federation,
        FederationRecords records,
        Rounds rounds,
        Enrolment enrolment,
        Results results,
        Steering steering) {
    public static FederationRules of(
            Federation federation, FederationRecords records, Effects effects, InstantSource clock) {
        Places places = new Places(federation, records, effects, clock);
        Rounds rounds = new Rounds(federation, records, effects, clock, places);
        Enrolment enrolment = new Enrolment(federation, records, effects, clock, places);
        return new FederationRules(
                federation,
                records,
                rounds,
                enrolment,
                new Results(federation, records, effects, clock, places),
                new Steering(federation, effects, rounds, enrolment));
    }

    public Client client(String id) {
        Client client = records.clients(List.of(id)).get(id);
        if (client == null) {
            throw unregistered(federation.job(), id);
        }
        return client;
    }

    /** A client's own result, which is a sign of life too. A result that meets the target closes its round at once. */
    public Receipt report(String id, TrainingResult result) {
        if (client(id).state() == ClientState.OFFLINE
                && federation.settings().driver() == FederationSettings.Driver.CLIENTS) {
            enrolment.hear(client(id), false);
        }
        Receipt receipt = results.take(id, result);
        rounds.closeIfFull();
        return receipt;
    }

    public static Refusal unregistered(String job, String id) {
        return Refusal.notFound(
                "job '%s' has no client '%s'; register it with PUT /api/v1/jobs/%s/federation/clients/%s",
                job, id, job, id);
    }
}

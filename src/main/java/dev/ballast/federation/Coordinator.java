package dev.ballast.federation;

import dev.ballast.platform.Refusal;
import java.time.InstantSource;
import java.util.List;

/** One federation's rules, bound to its records. It is plain Java, so that a simulation can drive it on its own clock. */
record Coordinator(Federation federation, Ledger ledger, Rounds rounds, Attendance attendance, Results results) {
    static Coordinator of(Federation federation, Ledger ledger, Effects effects, InstantSource clock) {
        Rounds rounds = new Rounds(federation, ledger, effects, clock);
        return new Coordinator(
                federation,
                ledger,
                rounds,
                new Attendance(federation, ledger, effects, clock, rounds),
                new Results(federation, ledger, effects, clock, rounds));
    }

    Client client(String id) {
        Client client = ledger.clients(List.of(id)).get(id);
        if (client == null) {
            throw unregistered(federation.job(), id);
        }
        return client;
    }

    /** A client's own result, which is a sign of life too. A result that meets the target closes its round at once. */
    Receipt report(String id, TrainingResult result) {
        if (client(id).state() == ClientState.OFFLINE
                && federation.settings().driver() == FederationSettings.Driver.CLIENTS) {
            attendance.hear(client(id), false);
        }
        Receipt receipt = results.take(id, result);
        rounds.current().filter(Round::hasTarget).ifPresent(rounds::close);
        return receipt;
    }

    static Refusal unregistered(String job, String id) {
        return Refusal.notFound(
                "job '%s' has no client '%s'; register it with PUT /api/v1/jobs/%s/federation/clients/%s",
                job, id, job, id);
    }
}

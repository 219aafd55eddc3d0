package dev.ballast.federation;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.Scope;
import dev.ballast.platform.Words;
import org.springframework.stereotype.Component;

/** Finds a job's records. */
@Component
record FederationStore(
        FederationRepository federations,
        ClientRows clients,
        RoundRepository rounds,
        AssignmentRows assignments,
        FederationLimits limits) {
    static final String FEATURE = "federation";

    static Scope scope(String job) {
        return new Scope(job, FEATURE);
    }

    Federation federation(String job) {
        Scope scope = scope(job);
        return federations.findById(job).orElseThrow(scope::undeclared);
    }

    Ledger ledger(String job) {
        return new StoredLedger(job, clients, rounds, assignments, limits.keptRounds());
    }

    Round round(String job, int number) {
        int latest = federation(job).round();
        return ledger(job)
                .round(number)
                .orElseThrow(() -> Refusal.notFound(
                        "job '%s' has no round %d; it has opened %s", job, number, Words.count(latest, "round")));
    }
}

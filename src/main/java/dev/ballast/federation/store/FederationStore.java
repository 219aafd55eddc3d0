package dev.ballast.federation.store;

import dev.ballast.federation.rules.Federation;
import dev.ballast.federation.rules.FederationRecords;
import dev.ballast.federation.rules.Round;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Scope;
import dev.ballast.platform.Words;
import org.springframework.stereotype.Component;

/** Finds a job's records. */
@Component
public record FederationStore(
        FederationRepository federations,
        ClientRows clients,
        RoundRepository rounds,
        AssignmentRows assignments,
        FederationProperties properties) {
    public static final String FEATURE = "federation";

    public static Scope scope(String job) {
        return new Scope(job, FEATURE);
    }

    public Federation federation(String job) {
        Scope scope = scope(job);
        return federations.findById(job).orElseThrow(scope::undeclared);
    }

    public FederationRecords records(String job) {
        return new StoredRecords(job, clients, rounds, assignments, properties.keptRounds());
    }

    public Round round(String job, int number) {
        int latest = federation(job).round();
        return records(job)
                .round(number)
                .orElseThrow(() -> Refusal.notFound(
                        "job '%s' has no round %d; it has opened %s", job, number, Words.count(latest, "round")));
    }
}

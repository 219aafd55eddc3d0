package dev.ballast.federation.rules;

import dev.ballast.platform.Words;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Says why the latest round did or did not choose a client. */
public final class Explainer {
    private final Federation federation;
    private final FederationRecords records;
    private final @Nullable Rationale rationale;
    private final Instant chosenAt;

    public Explainer(Federation federation, FederationRecords records) {
        Optional<Round> latest = records.round(federation.round());
        this.federation = federation;
        this.records = records;
        this.rationale = latest.map(Round::rationale).orElse(null);
        this.chosenAt = latest.map(round -> round.view().openedAt()).orElse(Instant.EPOCH);
    }

    public String explain(Client client) {
        int round = federation.round();
        if (round == 0) {
            return client.admitted() ? "No round has opened yet" : "It will not be chosen: " + missingLabels(client);
        }
        return records.assignment(round, client.id())
                .map(assignment -> "Chosen for round " + round + ": " + assignment.reason())
                .orElseGet(() -> "Not chosen for round " + round + ": " + whyNot(client));
    }

    private String whyNot(Client client) {
        if (!client.admitted()) {
            return missingLabels(client);
        }
        if (client.state() == ClientState.OFFLINE) {
            return federation.settings().driver() == FederationSettings.Driver.FRAMEWORK
                    ? "the framework did not offer it"
                    : "it is offline";
        }
        if (client.state() == ClientState.TRAINING) {
            return "it is still busy with round " + client.lastRound();
        }
        if (rationale == null || client.presence().round() >= federation.round()) {
            return "it became free only after the round had opened, and no place was left";
        }
        return rationale.selector().whyNot(client.candidate(chosenAt), rationale.situation(), rationale.cutoff());
    }

    private String missingLabels(Client client) {
        Map<String, String> missing = new TreeMap<>(federation.settings().labels());
        missing.entrySet().removeAll(client.profile().labels().entrySet());
        return "it lacks the " + Words.naming("label", missing.entrySet());
    }
}

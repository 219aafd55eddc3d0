package dev.ballast.federation.rules;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.federation.rules.Client.PassedOver;
import dev.ballast.platform.Words;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * Says why the latest round did or did not choose a client. A round stores no reason for each client that it passed
 * over: that is worked out from the client as it was, and so is kept only when the client is about to change.
 */
public final class Explainer {
    private final Federation federation;
    private final FederationRecords records;

    public Explainer(Federation federation, FederationRecords records) {
        this.federation = federation;
        this.records = records;
    }

    public String explain(Client client) {
        int round = federation.round();
        if (round == 0) {
            return client.admitted()
                    ? "No round has opened yet"
                    : "It will not be chosen: it lacks the " + missingLabels(client);
        }
        return records.assignment(client.lastRound(), client.id())
                .filter(assignment -> assignment.round() == round || assignment.state() == AssignmentState.TRAINING)
                .map(assignment -> "Chosen for round " + assignment.round() + ": " + assignment.reason())
                .orElseGet(() -> "Not chosen for round " + round + ": " + whyNot(client));
    }

    /** What the client said when it had no result for the last round that chose it. */
    public Optional<String> failure(Client client) {
        return records.assignment(client.lastRound(), client.id())
                .map(Assignment::result)
                .map(TrainingResult::failure);
    }

    /** Call it before any change to the client. */
    void keepReason(Client client) {
        if (client.lastRound() < federation.round() && rationale().isPresent()) {
            client.passOver(new PassedOver(federation.round(), whyNot(client)));
        }
    }

    void keepReasonOfNewcomer(Client client) {
        if (rationale().isPresent()) {
            client.passOver(new PassedOver(
                    federation.round(),
                    client.admitted()
                            ? "it came only after the round had opened, and no place was left"
                            : whyNot(client)));
        }
    }

    private String whyNot(Client client) {
        PassedOver kept = client.passedOver();
        if (kept != null && kept.round() == federation.round()) {
            return kept.reason();
        }
        if (!client.admitted()) {
            return "it lacked the " + missingLabels(client);
        }
        if (client.state() == ClientState.OFFLINE) {
            return federation.settings().driver() == FederationSettings.Driver.FRAMEWORK
                    ? "the framework did not offer it"
                    : "it was offline";
        }
        if (client.state() == ClientState.TRAINING) {
            return "it was still busy with round " + client.lastRound();
        }
        return rationale()
                .map(why -> why.selector().whyNot(client.candidate(chosenAt(why)), why.situation(), why.cutoff()))
                .orElse("the round had no place to give");
    }

    private Optional<Rationale> rationale() {
        return records.round(federation.round()).map(Round::rationale);
    }

    private Instant chosenAt(Rationale rationale) {
        return requireNonNullElse(
                rationale.chosenAt(),
                records.round(federation.round()).orElseThrow().view().openedAt());
    }

    private String missingLabels(Client client) {
        Map<String, String> missing = new TreeMap<>(federation.settings().labels());
        missing.entrySet().removeAll(client.profile().labels().entrySet());
        return Words.naming("label", missing.entrySet());
    }
}

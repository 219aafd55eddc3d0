package dev.ballast.federation.web;

import dev.ballast.federation.rules.Effects;
import dev.ballast.federation.rules.Evaluation;
import dev.ballast.federation.rules.Federation;
import dev.ballast.federation.rules.FederationRules;
import dev.ballast.federation.rules.FederationSettings;
import dev.ballast.federation.rules.FederationState;
import dev.ballast.federation.rules.Round;
import dev.ballast.federation.rules.RoundView;
import dev.ballast.federation.store.FederationStore;
import dev.ballast.federation.store.FederationWriter;
import dev.ballast.job.Jobs;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Scope;
import dev.ballast.platform.Words;
import org.springframework.stereotype.Service;

/** What an operator does to a federated job. */
@Service
public class OperatorCalls {
    private final Jobs jobs;
    private final FederationStore store;
    private final FederationWriter writer;
    private final FederationViews views;

    OperatorCalls(Jobs jobs, FederationStore store, FederationWriter writer, FederationViews views) {
        this.jobs = jobs;
        this.store = store;
        this.writer = writer;
        this.views = views;
    }

    FederationView declare(String job, FederationSettings settings) {
        Scope scope = FederationStore.scope(job);
        if (settings.minClients() > store.properties().maxClients()) {
            throw Refusal.invalid(
                    "minClients is %d, but a job may have %d clients; lower it, or raise ballast.federation.max-clients",
                    settings.minClients(), store.properties().maxClients());
        }
        return jobs.declare(scope, () -> {
            Federation federation = store.federations().findById(job).orElse(null);
            if (federation == null) {
                federation = store.federations().save(new Federation(job, settings));
                Effects effects = writer.effects(scope);
                effects.setDeadline(settings.startDeadline());
                effects.record("FEDERATION_DECLARED", "The federation was declared with " + describe(settings));
            } else if (!federation.settings().equals(settings)) {
                reconfigure(scope, settings);
            }
            return views.view(federation);
        });
    }

    /** Ends the job, and tells its clients to finish. Changes nothing once it has ended. */
    public FederationView finish(String job) {
        return writer.change(job, rules -> {
            rules.rounds().end(FederationState.FINISHED, "it was told to finish");
            return views.view(rules.federation());
        });
    }

    /** Stops waiting for a round's clients, as its deadline would. Changes nothing once it has closed. */
    public RoundView closeRound(String job, int number) {
        return writer.change(job, rules -> {
            Round round = store.round(job, number);
            if (round.isOpen()) {
                rules.rounds().close(round);
                rules.rounds().advance();
            }
            return round.view();
        });
    }

    RoundView evaluate(String job, int number, Evaluation evaluation) {
        return writer.change(job, rules -> {
            Round round = store.round(job, number);
            if (round.isOpen()) {
                throw Refusal.conflict("round %d is still open; evaluate its model once it has closed", number);
            }
            rules.rounds().evaluate(round, evaluation);
            return round.view();
        });
    }

    private void reconfigure(Scope scope, FederationSettings settings) {
        FederationRules rules = writer.of(scope);
        Federation federation = rules.federation();
        FederationSettings before = federation.settings();
        if (federation.state().ended()) {
            throw Refusal.conflict(
                    "job '%s' has ended (%s); declare a job with another name, or delete this one",
                    scope.job(), federation.endReason());
        }
        if (before.driver() != settings.driver()) {
            throw Refusal.conflict(
                    "the driver of job '%s' is %s and cannot change; declare a job with another name",
                    scope.job(), before.driver());
        }
        federation.configure(settings);
        Effects effects = writer.effects(scope);
        effects.record("FEDERATION_CHANGED", "The federation's settings changed, to " + describe(settings));
        if (!before.labels().equals(settings.labels())) {
            rules.enrolment().refilter();
        }
        if (federation.state() == FederationState.WAITING) {
            effects.setDeadline(settings.startDeadline());
        }
        rules.rounds().advance();
    }

    private static String describe(FederationSettings settings) {
        return Words.count(settings.clientsPerRound(), "client") + " a round, chosen by " + settings.selector();
    }
}

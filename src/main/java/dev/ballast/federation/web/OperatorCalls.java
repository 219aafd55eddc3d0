package dev.ballast.federation.web;

import dev.ballast.federation.rules.Effects;
import dev.ballast.federation.rules.Evaluation;
import dev.ballast.federation.rules.Federation;
import dev.ballast.federation.rules.FederationRules;
import dev.ballast.federation.rules.FederationSettings;
import dev.ballast.federation.rules.FederationState;
import dev.ballast.federation.rules.Goal;
import dev.ballast.federation.rules.Round;
import dev.ballast.federation.rules.RoundView;
import dev.ballast.federation.store.FederationStore;
import dev.ballast.federation.store.FederationWriter;
import dev.ballast.job.Jobs;
import dev.ballast.job.OrderedSettings;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Scope;
import dev.ballast.platform.security.Caller;
import dev.ballast.platform.web.Requests;
import java.util.List;
import org.springframework.stereotype.Service;
import tools.jackson.databind.node.ObjectNode;

/** What an operator or an aggregator does to a federated job. */
@Service
public class OperatorCalls {
    static final String TOLD_TO_FINISH = "it was told to finish";

    /** The end of a job that an operator's token stopped or had paused. The job's own token cannot resume it. */
    static final String STOPPED = "an operator stopped it";

    private final Jobs jobs;
    private final FederationStore store;
    private final FederationWriter writer;
    private final FederationViews views;
    private final Requests requests;
    private final OrderedSettings orders;

    OperatorCalls(
            Jobs jobs,
            FederationStore store,
            FederationWriter writer,
            FederationViews views,
            Requests requests,
            OrderedSettings orders) {
        this.jobs = jobs;
        this.store = store;
        this.writer = writer;
        this.views = views;
        this.requests = requests;
        this.orders = orders;
    }

    FederationView declare(String job, FederationRequest request) {
        Scope scope = FederationStore.scope(job);
        FederationSettings settings = withinLimits(request.withDefaults());
        return jobs.declare(scope, () -> {
            Federation federation = store.federations().findById(job).orElse(null);
            if (federation == null) {
                federation = store.federations().save(new Federation(job, settings));
                Effects effects = writer.effects(scope);
                effects.setDeadline(settings.startDeadline());
                effects.record("FEDERATION_DECLARED", "The federation was declared with " + settings.inWords());
            } else if (federation.state().ended()) {
                // A program that is run again declares its job again, which only what it names can contradict.
                configure(writer.of(scope), Redeclaration.patch(federation.settings(), request, List.of()));
            } else {
                FederationRequest allowed =
                        orders.overrule(scope, federation.settings(), request, FederationRequest.class);
                configure(writer.of(scope), Redeclaration.put(federation.settings(), allowed));
            }
            orders.declared(scope, federation.state().ended());
            return views.view(federation);
        });
    }

    FederationView amend(String job, ObjectNode fields) {
        FederationRequest changes = requests.read(fields, FederationRequest.class);
        return writer.change(job, rules -> {
            configure(
                    rules,
                    withinLimits(Redeclaration.patch(rules.federation().settings(), changes, fields.propertyNames())));
            orders.add(FederationStore.scope(job), fields.propertyNames());
            return views.view(rules.federation());
        });
    }

    private static void configure(FederationRules rules, FederationSettings settings) {
        rules.steering()
                .configure(settings, Redeclaration.changes(rules.federation().settings(), settings));
    }

    private FederationSettings withinLimits(FederationSettings settings) {
        if (settings.minClients() > store.properties().maxClients()) {
            throw Refusal.invalid(
                    "minClients is %d, but a job may have %d clients; lower it, or raise ballast.federation.max-clients",
                    settings.minClients(), store.properties().maxClients());
        }
        return settings;
    }

    FederationView expectModels(String job) {
        return writer.change(job, rules -> {
            rules.steering().expectModels();
            return views.view(rules.federation());
        });
    }

    /** Ends the job, and tells its clients to finish. Changes nothing once it has ended. */
    public FederationView finish(String job) {
        return writer.change(job, rules -> {
            boolean ordered = Caller.hasToken()
                    && (Caller.job().isEmpty() || rules.federation().state() == FederationState.PAUSED);
            rules.rounds().end(FederationState.FINISHED, ordered ? STOPPED : TOLD_TO_FINISH);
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

    RoundView publish(String job, int number, String uri) {
        return writer.change(job, rules -> {
            Round round = store.round(job, number);
            rules.steering().publish(round, uri);
            return round.view();
        });
    }

    public FederationView pause(String job) {
        return writer.change(job, rules -> {
            rules.steering().pause();
            return views.view(rules.federation());
        });
    }

    public FederationView resume(String job, Goal goal) {
        return writer.change(job, rules -> {
            if (rules.federation().state() == FederationState.PAUSED
                    || STOPPED.equals(rules.federation().endReason())) {
                Caller.requireOperator("resume a job that an operator paused or stopped");
            }
            rules.steering().resume(goal);
            return views.view(rules.federation());
        });
    }
}

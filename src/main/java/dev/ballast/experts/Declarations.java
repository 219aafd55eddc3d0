package dev.ballast.experts;

import dev.ballast.experts.changes.Announcer;
import dev.ballast.experts.changes.AutoTrigger;
import dev.ballast.experts.loads.Windows;
import dev.ballast.experts.model.Delivery;
import dev.ballast.experts.model.ExpertJob;
import dev.ballast.experts.model.ExpertJobs;
import dev.ballast.experts.model.ExpertSettings;
import dev.ballast.job.Events;
import dev.ballast.job.Jobs;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Scope;
import dev.ballast.platform.Words;
import dev.ballast.platform.transactions.Transactions;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Service;

/** Declares a job's experts, changes its settings, and pauses its automatic triggers. */
@Service
class Declarations {
    private final Jobs jobs;
    private final Transactions transactions;
    private final ExpertJobs expertJobs;
    private final Windows windows;
    private final AutoTrigger autoTrigger;
    private final Announcer announcer;
    private final Events events;
    private final ExpertDefaults defaults;

    Declarations(
            Jobs jobs,
            Transactions transactions,
            ExpertJobs expertJobs,
            Windows windows,
            AutoTrigger autoTrigger,
            Announcer announcer,
            Events events,
            ExpertDefaults defaults) {
        this.jobs = jobs;
        this.transactions = transactions;
        this.expertJobs = expertJobs;
        this.windows = windows;
        this.autoTrigger = autoTrigger;
        this.announcer = announcer;
        this.events = events;
        this.defaults = defaults;
    }

    void declare(Scope scope, ExpertDeclaration declaration) {
        ExpertSettings settings = declaration.resolve(defaults);
        jobs.declare(
                scope,
                () -> expertJobs
                        .find(scope)
                        .map(job -> change(job, settings, declaration.placement()))
                        .orElseGet(() -> create(scope, settings, declaration.placement())));
    }

    void pause(Scope scope, boolean paused) {
        transactions.run(scope, () -> {
            ExpertJob job = expertJobs.get(scope);
            if (job.paused() != paused) {
                job.pause(paused);
                events.record(
                        scope,
                        paused ? "TRIGGERS_PAUSED" : "TRIGGERS_RESUMED",
                        "An operator " + (paused ? "paused" : "resumed") + " the automatic triggers");
                autoTrigger.review(job);
            }
        });
    }

    private ExpertJob create(Scope scope, ExpertSettings settings, int @Nullable [][] placement) {
        ExpertJob job = expertJobs.create(scope, settings, placement);
        windows.reset(job);
        announcer.declared(job);
        events.record(scope, "EXPERTS_DECLARED", "Declared " + describe(settings));
        return job;
    }

    private ExpertJob change(ExpertJob job, ExpertSettings wanted, int @Nullable [][] placement) {
        ExpertSettings present = job.settings();
        // After a resize, ranks of both the first and the present size may repeat their PUT.
        boolean knownShape = wanted.shape().equals(present.shape())
                || wanted.shape().equals(job.topology().shape());
        if (!knownShape || !wanted.denseLayers().equals(present.denseLayers())) {
            throw Refusal.conflict(
                    "job '%s' has %s, and cannot change to %s; resize it with a rearrangement, or delete it first",
                    job.name(), describe(present), describe(wanted));
        }
        if (placement != null && !expertJobs.knows(job, placement)) {
            throw Refusal.conflict(
                    "job '%s' has another placement already; leave `placement` out, or delete the job first",
                    job.name());
        }
        if (wanted.delivery() != present.delivery() && job.changeInFlight() != null) {
            throw Refusal.conflict(
                    "delivery cannot change to %s while rearrangement %d is in flight",
                    wanted.delivery(), job.changeInFlight());
        }
        if (wanted.delivery() == Delivery.OBSERVED
                && present.delivery() != Delivery.OBSERVED
                && job.liveVersion() > 1) {
            throw Refusal.conflict(
                    "job '%s' has been rearranged under delivery %s; delete it before you declare it OBSERVED",
                    job.name(), present.delivery());
        }
        if (!wanted.equals(present)) {
            job.configure(wanted);
            events.record(
                    job.scope(),
                    "EXPERTS_CONFIGURED",
                    "The settings changed; trigger is %s and delivery is %s"
                            .formatted(wanted.trigger(), wanted.delivery()));
            if (!wanted.coolDown().equals(present.coolDown())) {
                autoTrigger.restartCoolDown(job);
            }
            autoTrigger.review(job);
        }
        return job;
    }

    private static String describe(ExpertSettings settings) {
        return "%s%s of %d experts in %d slots on %s%s%s"
                .formatted(
                        Words.count(settings.layers(), "layer"),
                        settings.denseLayers().isEmpty() ? "" : " (" + Words.list(settings.denseLayers()) + " dense)",
                        settings.experts(),
                        settings.slots(),
                        Words.count(settings.ranks(), "rank"),
                        settings.nodes() == 1 ? "" : " and " + settings.nodes() + " nodes",
                        settings.groups() == 0 ? "" : ", in " + Words.count(settings.groups(), "group"));
    }
}

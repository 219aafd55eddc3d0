package dev.ballast.experts.changes;

import dev.ballast.experts.formats.PlacementExport;
import dev.ballast.experts.loads.Windows;
import dev.ballast.experts.model.ExpertJob;
import dev.ballast.experts.model.ExpertJobs;
import dev.ballast.experts.model.Layout;
import dev.ballast.platform.Scope;
import dev.ballast.platform.transactions.IdempotencyKeys;
import dev.ballast.platform.transactions.Transactions;
import dev.ballast.platform.web.Page;
import dev.ballast.platform.web.Paging;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Service;

/** What operators do with rearrangements. Each call is one transaction. */
@Service
public class Rearrangements {
    private final Transactions transactions;
    private final IdempotencyKeys keys;
    private final ExpertJobs jobs;
    private final History history;
    private final Decisions decisions;
    private final Lifecycle lifecycle;
    private final Couriers couriers;
    private final Windows windows;

    Rearrangements(
            Transactions transactions,
            IdempotencyKeys keys,
            ExpertJobs jobs,
            History history,
            Decisions decisions,
            Lifecycle lifecycle,
            Couriers couriers,
            Windows windows) {
        this.transactions = transactions;
        this.keys = keys;
        this.jobs = jobs;
        this.history = history;
        this.decisions = decisions;
        this.lifecycle = lifecycle;
        this.couriers = couriers;
        this.windows = windows;
    }

    public RearrangementView trigger(String name, TriggerRequest request, @Nullable String key) {
        return decide(
                name,
                key,
                request.isDryRun() ? "a dry run" : "a trigger",
                job -> decisions.trigger(job, request, Cause.MANUAL));
    }

    public RearrangementView apply(String name, long id) {
        return decide(name, null, "", job -> decisions.apply(job, history.get(job, id)));
    }

    public RearrangementView cancel(String name, long id) {
        return decide(name, null, "", job -> decisions.cancel(job, history.get(job, id)));
    }

    public RearrangementView rollback(String name, long id, @Nullable String key) {
        return decide(name, key, "the rollback of " + id, job -> decisions.rollback(job, history.get(job, id)));
    }

    public RearrangementView show(String name, long id) {
        return jobs.read(name, job -> view(job, history.get(job, id)));
    }

    public Page<RearrangementView> list(String name, Paging paging) {
        return jobs.read(
                name,
                job -> Page.of(history.page(job, paging), paging, Rearrangement::id, change -> view(job, change)));
    }

    public PlanView plan(String name, long id) {
        return jobs.read(name, job -> PlanView.of(history.draftOf(job, history.get(job, id))));
    }

    /** The placement that a rearrangement leads to, for an engine's file. */
    public PlacementExport export(String name, long id) {
        return jobs.read(name, job -> {
            Rearrangement change = history.get(job, id);
            Draft draft = history.draftOf(job, change);
            return export(
                    job, draft.to(), draft.loads(), change.lastTransition().at(), draft.planningTime());
        });
    }

    /** The live placement, for an engine's file. */
    public PlacementExport exportLive(String name) {
        return jobs.read(name, job -> {
            Instant since = history.find(job.liveChange())
                    .map(change -> change.lastTransition().at())
                    .orElseGet(() -> windows.current(job).status(job).openedAt());
            return export(job, jobs.live(job), windows.latest(job), since, Duration.ZERO);
        });
    }

    /** Call it in a transaction. */
    public RearrangementView view(ExpertJob job, Rearrangement change) {
        return change.state().isInFlight()
                ? change.view(
                        job.settings(),
                        couriers.of(job).missingRanks(change),
                        couriers.of(job)
                                .deadline(job, change)
                                .or(() -> lifecycle.deadline(job))
                                .orElse(null))
                : change.view(job.settings(), List.of(), null);
    }

    private static PlacementExport export(
            ExpertJob job, Layout layout, long[][] loads, Instant at, Duration planningTime) {
        return new PlacementExport(
                job.settings().modelLayers(),
                layout.shape().experts(),
                layout.shape().ranks(),
                layout.placement(),
                loads,
                at,
                planningTime.toMillis());
    }

    private RearrangementView decide(
            String name, @Nullable String key, String request, Function<ExpertJob, Rearrangement> decision) {
        Scope scope = ExpertJob.scope(name);
        return transactions.change(scope, () -> {
            ExpertJob job = jobs.get(scope);
            String id = keys.once(
                    scope,
                    IdempotencyKeys.Request.of(key, request, request),
                    () -> String.valueOf(decision.apply(job).id()));
            transactions.syncOnCommit();
            return view(job, history.get(job, Long.parseLong(id)));
        });
    }
}

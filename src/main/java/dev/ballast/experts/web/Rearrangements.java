package dev.ballast.experts.web;

import dev.ballast.experts.formats.model.ModelLayers;
import dev.ballast.experts.formats.placements.PlacementExport;
import dev.ballast.experts.formats.placements.PlacementFormat;
import dev.ballast.experts.planner.Shape;
import dev.ballast.experts.rules.Declarations;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.Placement;
import dev.ballast.experts.rules.TriggerMode;
import dev.ballast.experts.rules.loads.Windows;
import dev.ballast.experts.rules.planning.PlanPriority;
import dev.ballast.experts.rules.planning.Proposal;
import dev.ballast.experts.rules.planning.Trigger;
import dev.ballast.experts.rules.planning.TriggerRequest;
import dev.ballast.experts.rules.rearrangement.Cause;
import dev.ballast.experts.rules.rearrangement.OperatorCommands;
import dev.ballast.experts.rules.rearrangement.Rearrangement;
import dev.ballast.experts.rules.rearrangement.RearrangementPlan;
import dev.ballast.experts.rules.rearrangement.RearrangementState;
import dev.ballast.experts.store.ExpertStore;
import dev.ballast.experts.store.ExpertWriter;
import dev.ballast.experts.store.PlanQueue;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.security.Caller;
import dev.ballast.platform.transactions.IdempotencyKeys;
import dev.ballast.platform.web.Page;
import dev.ballast.platform.web.Paging;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.Optional;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Service;

/** What operators do with rearrangements. */
@Service
public class Rearrangements {
    /** How often a trigger plans, if the job keeps changing while it does. */
    private static final int PLAN_ATTEMPTS = 3;

    private final ExpertStore store;
    private final ExpertWriter writer;
    private final PlanQueue plans;
    private final IdempotencyKeys keys;

    Rearrangements(ExpertStore store, ExpertWriter writer, PlanQueue plans, IdempotencyKeys keys) {
        this.store = store;
        this.writer = writer;
        this.plans = plans;
        this.keys = keys;
    }

    public RearrangementView trigger(String name, TriggerRequest request, @Nullable String key) {
        IdempotencyKeys.Request keyed =
                IdempotencyKeys.Request.of(key, request.isDryRun() ? "a dry run" : "a trigger", request);
        for (int attempt = 0; attempt < PLAN_ATTEMPTS; attempt++) {
            Supplier<Optional<RearrangementView>> rest = store.read(name, job -> {
                Optional<RearrangementView> earlier = earlierResult(job, keyed);
                if (earlier.isPresent()) {
                    return () -> earlier;
                }
                Trigger trigger = Trigger.prepare(job, request, Cause.MANUAL);
                boolean forced = request.deadRanks() != null || request.ranks() != null;
                if (job.paused()
                        && !forced
                        && !request.isDryRun()
                        && Caller.job().isPresent()) {
                    throw Refusal.conflict(
                            "an operator has paused job '%s', so its token may trigger only for a change of ranks",
                            name);
                }
                return () -> planAndAdopt(name, trigger, forced ? PlanPriority.FORCED : PlanPriority.NORMAL, keyed);
            });
            Optional<RearrangementView> made = rest.get();
            if (made.isPresent()) {
                return made.get();
            }
        }
        throw Refusal.conflict(
                "job '%s' changed during each of %d attempts to plan for it; try again", name, PLAN_ATTEMPTS);
    }

    public RearrangementView apply(String name, long id) {
        return writer.change(name, job -> {
            Rearrangement proposed = job.rearrangement(id);
            OperatorCommands.apply(job, id);
            if (proposed.origin().cause() == Cause.ROLLBACK && proposed.state() == RearrangementState.PROPOSED) {
                makeLast(job);
            }
            return view(job, id);
        });
    }

    public RearrangementView cancel(String name, long id) {
        return writer.change(name, job -> view(job, OperatorCommands.cancel(job, id)));
    }

    /** Unless {@code pause} is false, a rollback that starts pauses the automatic triggers, which would undo it. */
    public RearrangementView rollback(String name, long id, boolean dryRun, boolean pause, @Nullable String key) {
        IdempotencyKeys.Request keyed =
                IdempotencyKeys.Request.of(key, (dryRun ? "a dry run of " : "") + "the rollback of " + id, id);
        return writer.change(
                name,
                job -> once(job, keyed, () -> {
                    long rollback = OperatorCommands.rollback(job, id, dryRun);
                    if (pause && !dryRun) {
                        makeLast(job);
                    }
                    return rollback;
                }));
    }

    public void pause(String name, boolean paused) {
        writer.run(name, job -> Declarations.pause(job, paused));
    }

    public RearrangementView show(String name, long id) {
        return store.read(name, job -> view(job, id));
    }

    public Page<RearrangementView> list(String name, Paging paging) {
        return store.read(
                name,
                job -> Page.of(
                        store.history(job, paging.beforeId(), paging.fetch().max()),
                        paging,
                        Rearrangement::id,
                        each -> RearrangementView.of(job, each)));
    }

    public PlanView plan(String name, long id) {
        return store.read(name, job -> {
            Rearrangement shown = job.rearrangement(id);
            return PlanView.of(
                    job.planOf(shown),
                    job.delivery().serving(job, shown.origin().replica()));
        });
    }

    /** The placement that a rearrangement leads to, for an engine's file. */
    PlacementExport export(String name, long id, PlacementFormat format) {
        return store.read(name, job -> {
            Rearrangement rearrangement = job.rearrangement(id);
            RearrangementPlan plan = job.planOf(rearrangement);
            return export(
                    job,
                    format,
                    plan.to(),
                    plan.loads(),
                    rearrangement.lastTransition().at(),
                    rearrangement.origin().planningTime());
        });
    }

    /** The live placement, for an engine's file. */
    PlacementExport exportLive(String name, PlacementFormat format) {
        return store.read(name, job -> {
            Instant since = job.liveRearrangement()
                    .map(live -> live.lastTransition().at())
                    .orElseGet(() -> Windows.open(job).openedAt());
            return export(job, format, job.live(), Windows.newest(job).sums(), since, Duration.ZERO);
        });
    }

    /** The layers that the job does not balance are written as the engine starts them. */
    private static PlacementExport export(
            ExpertJob job,
            PlacementFormat format,
            Placement placement,
            long[][] loads,
            Instant at,
            Duration planningTime) {
        ModelLayers layers = job.settings().modelLayers();
        Shape shape = placement.shape();
        int[][] rows = Arrays.copyOf(placement.experts(), layers.count());
        for (int layer = 0; layer < rows.length; layer++) {
            if (layer >= shape.layers() || (layers.dense().contains(layer) && format != PlacementFormat.JSON)) {
                rows[layer] = format.startUpRow(shape.experts(), shape.ranks(), shape.slots());
            }
        }
        return new PlacementExport(
                layers,
                shape.experts(),
                shape.ranks(),
                rows,
                loads,
                at,
                planningTime.toMillis(),
                job.settings().pinnedExperts());
    }

    private static void makeLast(ExpertJob job) {
        if (job.settings().trigger() == TriggerMode.AUTO) {
            Declarations.pause(job, true);
        }
    }

    /** Empty when the job has changed meanwhile, unless that was a retry of this very request. */
    private Optional<RearrangementView> planAndAdopt(
            String name, Trigger trigger, PlanPriority priority, IdempotencyKeys.@Nullable Request keyed) {
        Proposal proposal = plans.inTurn(name, priority, trigger::plan);
        return writer.change(
                name,
                job -> trigger.isCurrent(job)
                        ? Optional.of(once(job, keyed, () -> trigger.adopt(job, proposal)))
                        : earlierResult(job, keyed));
    }

    private RearrangementView once(ExpertJob job, IdempotencyKeys.@Nullable Request keyed, LongSupplier command) {
        return view(job, Long.parseLong(keys.once(job.scope(), keyed, () -> String.valueOf(command.getAsLong()))));
    }

    private Optional<RearrangementView> earlierResult(ExpertJob job, IdempotencyKeys.@Nullable Request keyed) {
        return keys.earlierResult(job.scope(), keyed).map(id -> view(job, Long.parseLong(id)));
    }

    private static RearrangementView view(ExpertJob job, long id) {
        return RearrangementView.of(job, job.rearrangement(id));
    }
}

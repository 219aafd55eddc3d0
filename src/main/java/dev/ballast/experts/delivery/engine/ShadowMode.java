package dev.ballast.experts.delivery.engine;

import static java.util.Objects.requireNonNull;

import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.Owner;
import dev.ballast.experts.rules.Placement;
import dev.ballast.experts.rules.RankSet;
import dev.ballast.experts.rules.Serving;
import dev.ballast.experts.rules.planning.PlanPriority;
import dev.ballast.experts.rules.planning.Trigger;
import dev.ballast.experts.rules.rearrangement.Cause;
import dev.ballast.experts.rules.rearrangement.Figures;
import java.util.List;
import java.util.Optional;

/**
 * Leaves the engine's own balancer in charge, and follows beside it the placements that Ballast would have chosen. Their
 * plans are never rearrangements, so that nobody can apply one.
 */
final class ShadowMode {
    private ShadowMode() {}

    /**
     * Compares both on a new cycle, whose counts have been scored on the engine's placement.
     *
     * @param sameRanks whether the same process sent the last one, on the same ranks
     */
    static void score(ExpertJob job, Replica replica, Cycle cycle, boolean sameRanks, int engineMoves) {
        ShadowTotals totals = replica.shadow;
        if (totals == null || replica.shadowEnded) {
            return;
        }
        Optional<Placement> shadow = placement(job, replica)
                .filter(own -> sameRanks && own.rankSet().equals(cycle.held().rankSet()));
        if (shadow.isEmpty()) {
            job.table(Replica.Shadowed.class).remove(replica.number);
            replica.awaited = null;
            return;
        }
        totals = totals.plusEngine(engineMoves, cycle.stallSeconds() > 0 ? cycle.stallSeconds() : null);
        // Shadows' plans go last. A cycle in which one was still awaited would show Ballast as worse than it is.
        if (replica.tokens > 0 && replica.awaited == null && replica.plannedWindow > 0) {
            Cycle.Counted counted = cycle.counted();
            totals = totals.plusCycle(
                    new Serving.Score(requireNonNull(replica.balances.counted()), replica.time),
                    replica.serving(job).score(shadow.get(), counted.counts(), counted.routing()));
        }
        replica.shadow = totals;
    }

    /** Answers the cycle, and has the shadow's next placement planned in the background. */
    static void follow(ExpertJob job, Replica replica, String why, List<long[][]> steps) {
        Replica.Awaited awaited = replica.hasShadow() ? replica.awaited : null;
        replica.answer(Replica.Outcome.SHADOWED, why, null);
        replica.failures = 0;
        if (!replica.hasShadow()) {
            job.table(Replica.Shadowed.class).remove(replica.number);
            replica.shadow = ShadowTotals.NONE;
            replica.shadowEnded = false;
        }
        if (placement(job, replica).isEmpty()) {
            job.table(Replica.Shadowed.class).put(replica.number, new Replica.Shadowed(Fleet.held(job, replica)));
            replica.plannedWindow = 0;
        }
        Owner owner = owner(job, replica);
        RankSet ranks = owner.placement().rankSet();
        if (Trigger.reasonToWait(job, owner).isEmpty()) {
            replica.awaited = awaited;
            SharedPlans.find(job, replica, owner, ranks)
                    .ifPresentOrElse(
                            plan -> take(job, replica, plan),
                            () -> SharedPlans.ask(job, replica, owner, ranks, steps, PlanPriority.SHADOW));
        }
    }

    /** The shadow follows a plan, if a live replica would. */
    static void take(ExpertJob job, Replica replica, SharedPlan plan) {
        Owner owner = owner(job, replica);
        Figures figures = plan.figuresFor(job, owner);
        replica.awaited = null;
        replica.plannedWindow = plan.window();
        if (Trigger.objection(owner, Cause.AUTO, figures).isEmpty()) {
            job.table(Replica.Shadowed.class).put(replica.number, new Replica.Shadowed(plan.target(job)));
            replica.shadow =
                    requireNonNull(replica.shadow).plusBallast(figures.moves(), replica.tenure.stallSeconds(figures));
            replica.move(figures, job.now());
        }
    }

    static void end(ExpertJob job, Replica replica) {
        if (replica.hasShadow()) {
            job.table(Replica.Shadowed.class).remove(replica.number);
            replica.shadowEnded = true;
            replica.awaited = null;
            replica.movedAt = null;
            replica.tenure = replica.tenure.anew();
        }
    }

    private static Owner owner(ExpertJob job, Replica replica) {
        return replica.owner(job, placement(job, replica).orElseThrow(), replica.plannedWindow > 0);
    }

    private static Optional<Placement> placement(ExpertJob job, Replica replica) {
        return job.table(Replica.Shadowed.class).find(replica.number).map(Replica.Shadowed::placement);
    }
}

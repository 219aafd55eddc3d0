package dev.ballast.experts.delivery.engine;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.Incarnation;
import dev.ballast.experts.rules.Incarnations;
import dev.ballast.experts.rules.TriggerMode;
import dev.ballast.experts.rules.loads.Windows;
import dev.ballast.experts.rules.planning.Proposal;
import dev.ballast.experts.rules.rearrangement.Cause;
import dev.ballast.experts.rules.rearrangement.Figures;
import dev.ballast.experts.rules.rearrangement.Lifecycle;
import dev.ballast.experts.rules.rearrangement.Rearrangement;
import dev.ballast.experts.rules.rearrangement.RearrangementPlan;
import dev.ballast.experts.rules.rearrangement.RearrangementState;
import dev.ballast.platform.Refusal;
import java.time.Instant;
import java.util.Locale;

/** Answers a cycle. Its plan is made in the background, and the first answer that is stored stands. */
final class CycleRules {
    private CycleRules() {}

    /** Takes the cycle in, unless it is a repeat, and asks for a plan if it needs one. */
    static Replica begin(ExpertJob job, String name, long number, CycleRequest request) {
        EngineDelivery.require(job);
        Cycle cycle = request.resolve(job.settings());
        Replica replica = Fleet.find(job, name).orElseGet(() -> join(job, name));
        boolean restarted = replica.incarnations().judge(request.incarnation(), "replica " + name) == Incarnation.NEW;
        if (!restarted && number < replica.last().number()) {
            throw Refusal.conflict(
                    "replica %s has gone on to cycle %d, so cycle %d is no longer answered",
                    name, replica.last().number(), number);
        }
        if (restarted || number > replica.last().number()) {
            if (restarted) {
                job.effects()
                        .event(
                                "REPLICA_RESTARTED",
                                "Replica %s came back as '%s'".formatted(name, request.incarnation()));
            }
            replica = CycleIntake.take(job, replica.after(request.incarnation()), restarted, number, cycle);
            replica = Fleet.save(
                    job,
                    job.settings().shadow()
                            ? ShadowMode.follow(job, replica, restarted, cycle)
                            : decide(job, replica.withShadow(null), cycle));
            job.table(Replica.Held.class).put(replica.number(), new Replica.Held(cycle.held()));
        }
        if (replica.last().outcome() == Replica.Outcome.PLANNING) {
            boolean forced = !cycle.canServe(job.settings());
            boolean afresh = !replica.placed() && cycle.holdsStartUpLayout(job.settings());
            cycle.planLater(
                    job,
                    name,
                    Fleet.held(job, replica),
                    afresh,
                    (later, proposal) -> adopt(later, name, proposal, forced));
        }
        return replica;
    }

    /** The engine can wait no longer. It keeps its placement and its turn, and gets the plan at its next cycle. */
    static Replica defer(ExpertJob job, String name, long number, CycleRequest request) {
        Replica replica = Fleet.find(job, name)
                .filter(found -> found.last().number() == number
                        && found.incarnations().judge(request.incarnation(), "replica " + name) != Incarnation.NEW)
                .orElseThrow(() -> Refusal.conflict(
                        "replica %s went on, or was forgotten, before cycle %d was answered", name, number));
        Replica.LastCycle last = replica.last();
        if (last.outcome() != Replica.Outcome.PLANNING) {
            return replica;
        }
        if (!request.resolve(job.settings()).canServe(job.settings())) {
            throw Refusal.tooMany(
                    "the plan for the new ranks of replica %s is still being made; send cycle %d again", name, number);
        }
        return Fleet.save(
                job,
                replica.with(last.answered(
                        Replica.Outcome.DEFERRED,
                        "the plan is still being made, and comes with the next cycle",
                        last.expected())));
    }

    /** Makes a plan the answer to the cycle that is waiting, or else to the next one, if the replica still holds what it started from. */
    private static void adopt(ExpertJob job, String name, Proposal proposal, boolean forced) {
        Replica replica = Fleet.find(job, name).orElse(null);
        if (replica == null
                || !replica.last().awaitsPlan()
                || !Fleet.held(job, replica).isSameAs(proposal.plan().from())) {
            return;
        }
        job.effects().planned(proposal.planningTime());
        Figures figures = proposal.figures();
        if (!forced && (job.paused() || job.settings().shadow() || replica.inFlight() != null)) {
            Fleet.save(job, unchanged(replica, "an operator stepped in while the plan was made"));
            return;
        }
        if (!forced && figures.moves() == 0) {
            Fleet.save(
                    job,
                    unchanged(
                            replica,
                            String.format(Locale.ROOT, "no move pays, at a balance of %.3f", figures.balanceBefore())));
            return;
        }
        Replica free = dropUnsent(job, replica, "the ranks of replica " + name + " have changed");
        Cause cause =
                forced ? Cause.TOPOLOGY : job.settings().trigger() == TriggerMode.MANUAL ? Cause.MANUAL : Cause.AUTO;
        String basis =
                "planned for cycle %d of replica %s".formatted(replica.last().number(), name);
        Rearrangement proposed =
                job.save(Lifecycle.propose(job, cause, proposal, basis).forReplica(name));
        if (cause == Cause.MANUAL) {
            Fleet.save(
                    job,
                    unchanged(free, "the trigger is MANUAL, so rearrangement " + proposed.id() + " is only proposed"));
        } else {
            Rearrangement staging = Lifecycle.stage(job, proposed);
            Fleet.save(
                    job,
                    replica.last().outcome() == Replica.Outcome.PLANNING
                            ? moved(free, staging)
                            : free.withInFlight(staging.id()));
        }
    }

    /** Answers at once whatever needs no plan. */
    private static Replica decide(ExpertJob job, Replica replica, Cycle cycle) {
        if (!cycle.canServe(job.settings())) {
            return replica;
        }
        if (replica.inFlight() != null) {
            Rearrangement unsent = job.rearrangement(replica.inFlight());
            RearrangementPlan plan = job.planOf(unsent);
            if (!plan.to().rankSet().equals(cycle.target())) {
                return decide(
                        job,
                        dropUnsent(job, replica, "the ranks of replica " + replica.name() + " have changed"),
                        cycle);
            }
            if (job.paused() && unsent.origin().cause() == Cause.AUTO) {
                return decide(job, dropUnsent(job, replica, "the job was paused"), cycle);
            }
            // Its moves count from what the replica holds now.
            return moved(
                    replica,
                    Lifecycle.revise(
                            job, unsent, Proposal.between(job.settings(), cycle.held(), plan.to(), plan.loads())));
        }
        if (job.paused()) {
            return unchanged(replica, "the job is paused");
        }
        if (Windows.newest(job).tokens() == 0) {
            return unchanged(replica, "no load has been reported yet");
        }
        Replica.LastCycle last = replica.last();
        Instant waitingSince = requireNonNullElse(last.heldBackSince(), job.now());
        return Fleet.mayMove(job, replica, waitingSince)
                ? replica
                : replica.with(new Replica.LastCycle(
                        last.number(),
                        last.at(),
                        Replica.Outcome.HELD_BACK,
                        "other replicas are moving",
                        waitingSince,
                        last.expected()));
    }

    /** Cancels the rearrangement that was to be the replica's next answer. */
    private static Replica dropUnsent(ExpertJob job, Replica replica, String reason) {
        if (replica.inFlight() != null) {
            Lifecycle.finish(job, job.rearrangement(replica.inFlight()), RearrangementState.CANCELLED, reason);
        }
        return replica.withInFlight(null);
    }

    private static Replica moved(Replica replica, Rearrangement staging) {
        return replica.withInFlight(staging.id())
                .with(replica.last()
                        .answered(
                                Replica.Outcome.MOVED,
                                staging.lastTransition().reason(),
                                staging.figures().balanceAfter()));
    }

    private static Replica unchanged(Replica replica, String reason) {
        return replica.with(replica.last()
                .answered(Replica.Outcome.UNCHANGED, reason, replica.last().expected()));
    }

    private static Replica join(ExpertJob job, String name) {
        job.effects().event("REPLICA_JOINED", "Replica " + name + " sent its first cycle");
        Replica.LastCycle none = new Replica.LastCycle(-1, job.now(), Replica.Outcome.UNCHANGED, "", null, null);
        return Fleet.save(
                job,
                new Replica(
                        Fleet.newNumber(job),
                        name,
                        Incarnations.NONE,
                        0,
                        false,
                        null,
                        none,
                        new Replica.Balances(null, null, null),
                        null));
    }
}

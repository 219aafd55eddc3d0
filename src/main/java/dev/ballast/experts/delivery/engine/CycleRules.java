package dev.ballast.experts.delivery.engine;

import static java.util.Objects.requireNonNull;

import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.Incarnation;
import dev.ballast.experts.rules.Owner;
import dev.ballast.experts.rules.RankSet;
import dev.ballast.experts.rules.Serving;
import dev.ballast.experts.rules.TriggerMode;
import dev.ballast.experts.rules.planning.PlanPriority;
import dev.ballast.experts.rules.planning.Proposal;
import dev.ballast.experts.rules.planning.Trigger;
import dev.ballast.experts.rules.rearrangement.Cause;
import dev.ballast.experts.rules.rearrangement.Figures;
import dev.ballast.experts.rules.rearrangement.Lifecycle;
import dev.ballast.experts.rules.rearrangement.Rearrangement;
import dev.ballast.experts.rules.rearrangement.RearrangementPlan;
import dev.ballast.experts.rules.trial.Arm;
import dev.ballast.platform.Refusal;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Answers a cycle. Its plan is made in the background, and the first answer that is stored stands. Cycles share
 * transactions, so each method refuses before it changes anything.
 */
final class CycleRules {
    private CycleRules() {}

    /** Takes the cycle in, unless it is a repeat, and answers it or asks for its plan. */
    static Replica begin(ExpertJob job, String name, long number, Cycle cycle) {
        EngineDelivery.require(job);
        Optional<Replica> known = Fleet.find(job, name);
        boolean restarted = known.isPresent() && isRestart(known.get(), cycle.incarnation());
        long latest = known.filter(replica -> !restarted)
                .map(replica -> replica.last.number())
                .orElse(Long.MIN_VALUE);
        if (number < latest && (number != Replica.START || cycle.incarnation() != null)) {
            throw Refusal.conflict(
                            "replica %s has gone on to cycle %d, so %s is no longer answered",
                            name, latest, number == Replica.START ? "its start" : "cycle " + number)
                    .with("field", "cycle");
        }
        Replica replica;
        if (number == latest && (number != Replica.START || Starts.isRepeat(job, known.orElseThrow(), cycle))) {
            replica = known.orElseThrow();
        } else {
            replica = Fleet.save(job, Fleet.admit(job, name, cycle.deployment()));
            replica.incarnations = replica.incarnations.after(cycle.incarnation());
            if (number == Replica.START) {
                Starts.take(job, replica, cycle);
            } else {
                CycleIntake.take(job, replica, restarted, number, cycle);
            }
        }
        if (replica.isPlanning()) {
            decide(
                    job,
                    Fleet.save(job, replica),
                    cycle.target(),
                    cycle.counted().steps());
        }
        return replica;
    }

    /** Looks again at a cycle whose plan should be there by now. */
    static Replica resume(ExpertJob job, String name, long number, @Nullable String incarnation) {
        Replica replica = waiting(job, name, number, incarnation);
        if (replica.isPlanning()) {
            decide(
                    job,
                    Fleet.save(job, replica),
                    requireNonNull(replica.awaited).target(),
                    List.of());
        }
        return replica;
    }

    /** The engine can wait no longer, and gets the plan at its next cycle. One that cannot serve as it is must ask again. */
    static Replica defer(ExpertJob job, String name, long number, @Nullable String incarnation) {
        Replica replica = waiting(job, name, number, incarnation);
        if (!replica.isPlanning()) {
            return replica;
        }
        if (isForced(job, replica)) {
            throw Refusal.tooMany(
                    "the plan for the new ranks of replica %s is %s; send cycle %d again",
                    name, replica.failures == 0 ? "still being made" : "missing, and " + replica.trouble, number);
        }
        Replica.Awaited awaited = requireNonNull(replica.awaited);
        if (awaited.cycle() != number && awaited.cycle() != Replica.START) {
            replica.fail("its plans take longer than its cycles");
        }
        replica.answer(
                replica.placed ? Replica.Outcome.DEFERRED : Replica.Outcome.OWN_BALANCER,
                "the plan is still being made, and comes with the next cycle");
        replica.awaited = awaited;
        return Fleet.save(job, replica);
    }

    static boolean isForced(ExpertJob job, Replica replica) {
        return !Layouts.canServe(
                Fleet.held(job, replica), requireNonNull(replica.awaited).target(), job.settings());
    }

    private static Replica waiting(ExpertJob job, String name, long number, @Nullable String incarnation) {
        EngineDelivery.require(job);
        return Fleet.find(job, name)
                .filter(found -> found.last.number() == number && !isRestart(found, incarnation))
                .orElseThrow(() -> Refusal.conflict(
                                "replica %s went on, or was forgotten, before cycle %d was answered", name, number)
                        .with("field", "cycle"));
    }

    private static boolean isRestart(Replica replica, @Nullable String incarnation) {
        try {
            return replica.incarnations.judge(incarnation, "replica " + replica.name) == Incarnation.NEW;
        } catch (Refusal superseded) {
            throw superseded.with("field", "incarnation");
        }
    }

    private static void decide(ExpertJob job, Replica replica, RankSet target, List<long[][]> steps) {
        Optional<String> shadow = Modes.shadow(job, replica);
        if (replica.isStarting()) {
            Starts.decide(job, replica, shadow);
        } else if (shadow.isPresent()) {
            Fleet.cancelInFlight(job, replica, shadow.get());
            ShadowMode.follow(job, replica, shadow.get(), steps);
        } else if (Modes.arm(job, replica).filter(Arm.ENGINE::equals).isPresent()) {
            ShadowMode.end(job, replica);
            Fleet.cancelInFlight(job, replica, "a trial gave replica " + replica.name + " to its own balancer");
            replica.answer(Replica.Outcome.OWN_BALANCER, "a trial is timing the engine's own balancer");
        } else {
            ShadowMode.end(job, replica);
            decideLive(job, replica, target, steps);
        }
    }

    private static void decideLive(ExpertJob job, Replica replica, RankSet target, List<long[][]> steps) {
        Owner owner = replica.owner(job, Fleet.held(job, replica), replica.placed);
        boolean forced = !Layouts.canServe(owner.placement(), target, job.settings());
        if (replica.inFlight != null) {
            Rearrangement ordered = job.rearrangement(replica.inFlight);
            RearrangementPlan plan = job.planOf(ordered);
            if (!forced && plan.to().rankSet().equals(target)) {
                // Its moves count from what the replica holds now.
                Serving serving = owner.serving();
                give(
                        replica,
                        Lifecycle.revise(
                                job,
                                ordered,
                                Proposal.between(
                                        serving, owner.placement(), serving.fitting(plan.to()), plan.loads())));
                return;
            }
            Fleet.cancelInFlight(job, replica, "the ranks of replica " + replica.name + " have changed");
        }
        Optional<SharedPlan> plan = SharedPlans.find(job, replica, owner, target);
        Optional<String> notNow = forced ? Optional.empty() : Trigger.reasonToWait(job, owner);
        if (notNow.isPresent()) {
            replica.stay(notNow.get());
        } else if (plan.isPresent() && (forced || !replica.isHandedBack() || replica.awaited != null)) {
            settle(job, replica, owner, plan.get(), forced);
        } else if (forced) {
            SharedPlans.ask(job, replica, owner, target, steps, PlanPriority.FORCED);
        } else if (replica.isHandedBack()) {
            replica.fail(replica.trouble);
            replica.answer(Replica.Outcome.OWN_BALANCER, "Ballast cannot keep it balanced: " + replica.trouble);
        } else if (Turns.mayMove(job, replica)) {
            SharedPlans.ask(job, replica, owner, target, steps, PlanPriority.NORMAL);
        } else {
            holdBack(replica);
        }
    }

    private static void settle(ExpertJob job, Replica replica, Owner owner, SharedPlan plan, boolean forced) {
        Figures figures = plan.figuresFor(job, owner);
        boolean manual = !forced && job.settings().trigger() == TriggerMode.MANUAL;
        Cause cause = forced ? Cause.TOPOLOGY : Cause.AUTO;
        Optional<String> objection = Trigger.objection(owner, manual ? Cause.MANUAL : cause, figures);
        if (objection.isEmpty() && !forced && !manual && figures.moves() > 0 && !Turns.mayMove(job, replica)) {
            holdBack(replica);
            return;
        }
        replica.plannedWindow = plan.window();
        if (objection.isPresent()) {
            keep(replica, owner, figures, objection.get());
            return;
        }
        String basis = "planned for cycle %d of replica %s".formatted(replica.last.number(), replica.name);
        Rearrangement proposed =
                Lifecycle.propose(job, owner, cause, null, plan.proposalFor(job, owner, figures), basis);
        if (manual) {
            if (!Objects.equals(replica.proposal, replica.lastMove)) {
                Fleet.pin(job, replica.proposal, false);
            }
            replica.proposal = proposed.id();
            Fleet.pin(job, replica.proposal, true);
            keep(
                    replica,
                    owner,
                    figures,
                    "the trigger is MANUAL, so rearrangement " + proposed.id() + " is only proposed");
        } else {
            give(replica, Lifecycle.stage(job, proposed));
        }
    }

    /** Ballast has looked at what it holds, and answers for it from now on. But no replica is left on its start-up layout. */
    private static void keep(Replica replica, Owner owner, Figures declined, String why) {
        replica.failures = 0;
        replica.placed = !owner.afresh() || declined.changesNothing();
        replica.stay(why);
    }

    private static void give(Replica replica, Rearrangement staging) {
        replica.inFlight = staging.id();
        replica.answer(
                Replica.Outcome.MOVED,
                staging.lastTransition().reason(),
                staging.figures().balanceAfter());
    }

    private static void holdBack(Replica replica) {
        replica.answer(Replica.Outcome.HELD_BACK, "other replicas are moving");
    }
}

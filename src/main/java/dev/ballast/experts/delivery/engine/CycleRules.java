package dev.ballast.experts.delivery.engine;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.experts.rules.Cause;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.Figures;
import dev.ballast.experts.rules.Incarnation;
import dev.ballast.experts.rules.Incarnations;
import dev.ballast.experts.rules.Lifecycle;
import dev.ballast.experts.rules.Placement;
import dev.ballast.experts.rules.Proposal;
import dev.ballast.experts.rules.Proposals;
import dev.ballast.experts.rules.Rearrangement;
import dev.ballast.experts.rules.RearrangementPlan;
import dev.ballast.experts.rules.RearrangementState;
import dev.ballast.experts.rules.TriggerMode;
import dev.ballast.experts.rules.Windows;
import dev.ballast.platform.Refusal;
import java.time.Instant;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Answers a cycle in two commands, between which the plan is made under no lock. The first answer that is stored stands. */
final class CycleRules {
    private CycleRules() {}

    /** Takes the cycle in, unless it is a repeat. Returns the planning that is still to be done for it, if any. */
    static Optional<Supplier<Proposal>> begin(ExpertJob job, String name, long number, CycleRequest request) {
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
        if (replica.last().outcome() != Replica.Outcome.PLANNING) {
            return Optional.empty();
        }
        return Optional.of(planning(
                job, Fleet.held(job, replica), !replica.placed() && cycle.holdsStartUpLayout(job.settings()), cycle));
    }

    /** Stores the answer that a plan gives, unless the cycle has one. Without a plan, nothing moves. */
    static void finish(ExpertJob job, String name, long number, CycleRequest request, @Nullable Proposal proposal) {
        Replica replica = current(job, name, number, request);
        if (replica.last().outcome() != Replica.Outcome.PLANNING) {
            return;
        }
        boolean forced = !request.resolve(job.settings()).canServe(job.settings());
        if (proposal == null) {
            Fleet.save(job, unchanged(replica, "the server is busy with other plans"));
            return;
        }
        job.effects().planned(proposal.planningTime());
        Figures figures = proposal.figures();
        if (!forced && (job.paused() || replica.inFlight() != null)) {
            Fleet.save(job, unchanged(replica, "an operator stepped in while the plan was made"));
        } else if (!forced && figures.moves() == 0) {
            Fleet.save(
                    job,
                    unchanged(
                            replica,
                            String.format(Locale.ROOT, "no move pays, at a balance of %.3f", figures.balanceBefore())));
        } else {
            Replica free = dropUnsent(job, replica);
            Rearrangement proposed = job.save(Lifecycle.propose(
                            job,
                            forced ? Cause.TOPOLOGY : Cause.AUTO,
                            proposal,
                            "planned for cycle %d of replica %s".formatted(number, name))
                    .forReplica(name));
            boolean awaitsOperator = !forced && job.settings().trigger() == TriggerMode.MANUAL;
            Fleet.save(
                    job,
                    awaitsOperator
                            ? unchanged(
                                    free,
                                    "the trigger is MANUAL, so rearrangement " + proposed.id() + " is only proposed")
                            : moved(free, Lifecycle.stage(job, proposed)));
        }
    }

    /** The replica, as long as this is still its last cycle. */
    static Replica current(ExpertJob job, String name, long number, CycleRequest request) {
        return Fleet.find(job, name)
                .filter(replica -> replica.last().number() == number
                        && replica.incarnations().judge(request.incarnation(), "replica " + name) != Incarnation.NEW)
                .orElseThrow(() -> Refusal.conflict(
                        "replica %s went on, or was forgotten, before cycle %d was answered", name, number));
    }

    static Supplier<Proposal> planning(ExpertJob job, Placement from, boolean afresh, Cycle cycle) {
        Supplier<Proposal> prepared =
                Proposals.prepare(job, from, cycle.target(), afresh, request -> request.withSteps(cycle.steps()));
        return () -> Proposal.timed(prepared);
    }

    /** Answers at once whatever needs no plan. */
    private static Replica decide(ExpertJob job, Replica replica, Cycle cycle) {
        if (!cycle.canServe(job.settings())) {
            return replica;
        }
        if (replica.inFlight() != null) {
            Rearrangement ordered = job.rearrangement(replica.inFlight());
            RearrangementPlan plan = job.planOf(ordered);
            if (plan.to().rankSet().equals(cycle.target())) {
                // An operator started it, so no pause or limit holds it back. Its moves count from what the replica
                // holds now.
                return moved(
                        replica,
                        Lifecycle.revise(
                                job, ordered, Proposal.between(job.settings(), cycle.held(), plan.to(), plan.loads())));
            }
            return decide(job, dropUnsent(job, replica), cycle);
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

    /** Cancels what an operator started for ranks that the replica no longer has. */
    private static Replica dropUnsent(ExpertJob job, Replica replica) {
        if (replica.inFlight() != null) {
            Lifecycle.finish(
                    job,
                    job.rearrangement(replica.inFlight()),
                    RearrangementState.CANCELLED,
                    "the ranks of replica " + replica.name() + " have changed");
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

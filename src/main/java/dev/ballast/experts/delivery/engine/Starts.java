package dev.ballast.experts.delivery.engine;

import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.Owner;
import dev.ballast.experts.rules.Placement;
import dev.ballast.experts.rules.RankSet;
import dev.ballast.experts.rules.TriggerMode;
import dev.ballast.experts.rules.planning.PlanPriority;
import dev.ballast.experts.rules.planning.Trigger;
import dev.ballast.experts.rules.trial.TrialRules;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/** Gives a replica a placement to load its weights into, so that it needs no first rearrangement. */
final class Starts {
    private Starts() {}

    /** Without an incarnation a retry looks like a restart, and may as well be taken as one unless it is still waiting. */
    static boolean isRepeat(ExpertJob job, Replica replica, Cycle start) {
        return (start.incarnation() != null || replica.isPlanning())
                && Fleet.held(job, replica).rankSet().equals(start.target());
    }

    static void take(ExpertJob job, Replica replica, Cycle start) {
        Fleet.cancelInFlight(job, replica, "replica " + replica.name + " restarted");
        ShadowMode.end(job, replica);
        TrialRules.interrupt(job, replica.number);
        replica.restart(job.now());
        replica.deployment = start.deployment().after(replica.deployment);
        replica.asksShadow = start.asksShadow();
        replica.tokens = 0;
        replica.balances = new Replica.Balances(null, null, null);
        replica.time = null;
        Fleet.hold(job, replica, start.held());
        replica.open(Replica.START, job.now(), null);
        replica.samples = Turns.maySample(job, replica, start.target().shape());
    }

    /** What a peer holds is best: it needs no plan, and the two can share plans from then on. */
    static void decide(ExpertJob job, Replica replica, Optional<String> shadow) {
        if (shadow.isPresent()) {
            replica.answer(Replica.Outcome.SHADOWED, shadow.get());
            return;
        }
        Owner owner = replica.owner(job, Fleet.held(job, replica), false);
        RankSet target = owner.placement().rankSet();
        Optional<Replica> peer = Fleet.all(job).stream()
                .filter(other -> other.placed
                        && Fleet.isActive(job, other)
                        && target.shape().equals(other.shape))
                .filter(other -> other.deployment.tables() == replica.deployment.tables())
                .sorted(Comparator.comparing((Replica other) -> other.last.at()).reversed())
                .filter(other -> isGoodStart(job, other, target))
                .findFirst();
        if (peer.isPresent()) {
            // It has served nothing yet, and its steps will be like its peer's.
            replica.deployment = replica.deployment.after(peer.get().deployment);
            give(job, replica, Fleet.held(job, peer.get()), "what replica " + peer.get().name + " holds");
            return;
        }
        Optional<String> notNow = Trigger.reasonToWait(job, owner)
                .or(() -> Optional.of("the trigger is MANUAL")
                        .filter(why -> job.settings().trigger() == TriggerMode.MANUAL));
        Optional<SharedPlan> plan = SharedPlans.find(job, replica, owner, target);
        if (notNow.isPresent()) {
            replica.stay(notNow.get());
        } else if (plan.isPresent()) {
            give(job, replica, plan.get().target(job), "a plan from the job's loads");
        } else {
            SharedPlans.ask(job, replica, owner, target, List.of(), PlanPriority.NORMAL);
        }
    }

    /** A rollback may have taken a peer back to its start-up layout. */
    private static boolean isGoodStart(ExpertJob job, Replica peer, RankSet target) {
        Placement held = Fleet.held(job, peer);
        return Layouts.canServe(held, target, job.settings()) && !Layouts.isStartUp(held, job.settings());
    }

    private static void give(ExpertJob job, Replica replica, Placement placement, String source) {
        Fleet.hold(job, replica, replica.serving(job).fitting(placement));
        replica.answer(Replica.Outcome.STARTED, "start on " + source);
    }
}

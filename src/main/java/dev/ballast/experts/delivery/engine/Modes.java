package dev.ballast.experts.delivery.engine;

import dev.ballast.experts.rules.Declarations;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.trial.Arm;
import dev.ballast.experts.rules.trial.TrialRules;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Whether a replica follows Ballast's plans. Its own word comes first, then a trial, its own setting, and the job's. */
final class Modes {
    private Modes() {}

    /** Why it is in shadow mode, if it is. */
    static Optional<String> shadow(ExpertJob job, Replica replica) {
        Boolean own = FleetRecord.of(job).modes().get(replica.name);
        if (replica.asksShadow) {
            return Optional.of("the replica asks for shadow mode");
        }
        if (Boolean.TRUE.equals(own)) {
            return Optional.of("the replica is set to shadow mode");
        }
        return own == null && job.settings().shadow() && arm(job, replica).isEmpty()
                ? Optional.of("the job is in shadow mode")
                : Optional.empty();
    }

    static Optional<Arm> arm(ExpertJob job, Replica replica) {
        return TrialRules.arm(job, replica.number, replica.name);
    }

    /** The name need not be known yet, and its mode outlasts the replica's being forgotten. */
    static void set(ExpertJob job, String name, @Nullable Boolean shadow) {
        FleetRecord before = FleetRecord.of(job);
        FleetRecord after = before.withMode(name, shadow);
        if (after.modes().size() > Fleet.MOST_REPLICAS) {
            throw Refusal.invalid(
                    "%d replicas have a mode of their own, which is the limit; set those that have gone to null",
                    Fleet.MOST_REPLICAS);
        }
        if (!after.equals(before)) {
            after.save(job);
            String mode = shadow == null ? "follows the job's mode" : shadow ? "is in shadow mode" : "is live";
            job.effects().event("REPLICA_CONFIGURED", "Replica %s %s from its next cycle".formatted(name, mode));
        }
    }

    /** Leaves every replica to its own balancer, those that were set live too. */
    static void handBack(ExpertJob job) {
        Declarations.handBack(job);
        FleetRecord record = FleetRecord.of(job);
        List<String> live = record.modes().keySet().stream()
                .filter(name -> Boolean.FALSE.equals(record.modes().get(name)))
                .toList();
        if (!live.isEmpty()) {
            record.withNoneLive().save(job);
            job.effects()
                    .event(
                            "REPLICA_CONFIGURED",
                            "The job's shadow mode now holds for " + Words.naming("replica", live));
        }
    }
}

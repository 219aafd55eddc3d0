package dev.ballast.experts.delivery.engine;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.experts.planner.Shape;
import dev.ballast.experts.rules.ExpertJob;
import java.time.Duration;
import java.time.Instant;
import java.util.List;

/** Chooses the few replicas that do what stalls or slows them: those that move, and the one that samples routing. */
final class Turns {
    /** By default one replica in this many may move at once. */
    private static final int DEFAULT_SHARE = 4;

    /** A sampler that started earlier than this may be about to be replaced in a rollout. */
    private static final Duration ONE_ROLLOUT = Duration.ofMinutes(30);

    private Turns() {}

    /**
     * Whether a replica may move now. Those that were held back before it go first. One that Ballast has not placed takes no
     * turn and needs none, as its own balancer would move it now anyway.
     */
    static boolean mayMove(ExpertJob job, Replica replica) {
        if (!replica.placed) {
            return true;
        }
        List<Replica> others = activeOthers(job, replica);
        int limit = requireNonNullElse(job.settings().replicasAtOnce(), others.size() / DEFAULT_SHARE + 1);
        Instant recent = job.now().minus(job.settings().stageDeadline());
        Instant waitingSince = requireNonNullElse(replica.last.heldBackSince(), job.now());
        return others.stream()
                        .filter(other -> other.placed && other.last.at().isAfter(recent))
                        .map(other -> other.last)
                        .filter(last -> last.outcome() == Replica.Outcome.MOVED
                                || (last.heldBackSince() != null
                                        && last.heldBackSince().isBefore(waitingSince)))
                        .count()
                < limit;
    }

    /** An engine can put its hook in only at start-up, so one more than the sampler may get one, to succeed it. */
    static boolean maySample(ExpertJob job, Replica replica, Shape shape) {
        if (!Boolean.TRUE.equals(replica.deployment.samples())
                || !replica.serving(job).gainsFromRouting(shape)) {
            return false;
        }
        List<Replica> hooked = activeOthers(job, replica).stream()
                .filter(other -> other.isStarting() ? other.samples : Boolean.TRUE.equals(other.deployment.samples()))
                .toList();
        if (!replica.isStarting()) {
            return hooked.stream().noneMatch(other -> other.samples && !other.isStarting());
        }
        return hooked.isEmpty()
                || (hooked.size() == 1
                        && hooked.get(0).startedAt.plus(ONE_ROLLOUT).isBefore(job.now()));
    }

    private static List<Replica> activeOthers(ExpertJob job, Replica replica) {
        return Fleet.all(job).stream()
                .filter(other -> other.number != replica.number && Fleet.isActive(job, other))
                .toList();
    }
}

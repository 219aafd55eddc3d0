package dev.ballast.experts.delivery.engine;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.ExpertSettings;
import dev.ballast.experts.rules.Placement;
import dev.ballast.experts.rules.TimerName;
import dev.ballast.experts.rules.rearrangement.Lifecycle;
import dev.ballast.experts.rules.rearrangement.RearrangementState;
import dev.ballast.platform.Refusal;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds, stores and forgets a job's replicas, and limits how many of them move at once. */
final class Fleet {
    /** Each replica has one, under its number, and each of its cycles starts it again. */
    static final String SILENCE = "experts.replica";

    private static final int MOST_REPLICAS = 1024;
    private static final Duration DEFAULT_TIMEOUT = Duration.ofHours(1);

    /** By default one replica in this many may move at once. */
    private static final int DEFAULT_SHARE = 4;

    private Fleet() {}

    static List<Replica> all(ExpertJob job) {
        return job.table(Replica.class).all();
    }

    static Optional<Replica> find(ExpertJob job, @Nullable String name) {
        return all(job).stream().filter(replica -> replica.name().equals(name)).findAny();
    }

    static int newNumber(ExpertJob job) {
        List<Replica> all = all(job);
        if (all.size() >= MOST_REPLICAS) {
            throw Refusal.invalid(
                    "job '%s' has its limit of %d replicas; delete those that have gone, or shorten replicaTimeout",
                    job.name(), MOST_REPLICAS);
        }
        return all.isEmpty() ? 0 : all.get(all.size() - 1).number() + 1;
    }

    static Replica save(ExpertJob job, Replica replica) {
        job.table(Replica.class).put(replica.number(), replica);
        return replica;
    }

    static Placement held(ExpertJob job, Replica replica) {
        return job.table(Replica.Held.class)
                .find(replica.number())
                .orElseThrow()
                .placement();
    }

    static void forget(ExpertJob job, Replica replica, String why) {
        if (replica.inFlight() != null) {
            Lifecycle.finish(
                    job,
                    job.rearrangement(replica.inFlight()),
                    RearrangementState.CANCELLED,
                    "replica " + replica.name() + " was forgotten before it showed the plan");
        }
        Stream.of(Replica.class, Replica.Held.class, Replica.Shadowed.class)
                .forEach(type -> job.table(type).remove(replica.number()));
        job.effects().cancelTimer(silence(replica));
        job.effects().event("REPLICA_FORGOTTEN", "Replica " + replica.name() + " was forgotten: " + why);
    }

    static TimerName silence(Replica replica) {
        return new TimerName(SILENCE, String.valueOf(replica.number()));
    }

    static Duration timeout(ExpertSettings settings) {
        return requireNonNullElse(settings.replicaTimeout(), DEFAULT_TIMEOUT);
    }

    /**
     * Whether a replica may move now. Those that were held back before it go first. One that is still on its start-up
     * layout has the most to gain, so it waits only for others like it that are moving.
     */
    static boolean mayMove(ExpertJob job, Replica replica, Instant waitingSince) {
        List<Replica> all = all(job);
        int limit =
                requireNonNullElse(job.settings().replicasAtOnce(), (all.size() + DEFAULT_SHARE - 1) / DEFAULT_SHARE);
        // An idle engine sends no cycle, and must not keep its turn for ever.
        Instant recent = job.now().minus(job.settings().stageDeadline());
        long ahead = all.stream()
                .filter(other -> other.number() != replica.number() && (replica.placed() || !other.placed()))
                .map(Replica::last)
                .filter(last -> last.at().isAfter(recent))
                .filter(last -> last.awaitsPlan()
                        || last.outcome() == Replica.Outcome.MOVED
                        || (replica.placed()
                                && last.heldBackSince() != null
                                && last.heldBackSince().isBefore(waitingSince)))
                .count();
        return ahead < limit;
    }
}

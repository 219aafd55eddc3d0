package dev.ballast.experts.delivery.engine;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.experts.rules.Deployment;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.ExpertSettings;
import dev.ballast.experts.rules.Placement;
import dev.ballast.experts.rules.Table;
import dev.ballast.experts.rules.TimerName;
import dev.ballast.experts.rules.loads.RoutingSamples;
import dev.ballast.experts.rules.loads.Windows;
import dev.ballast.experts.rules.rearrangement.Lifecycle;
import dev.ballast.experts.rules.rearrangement.Rearrangement;
import dev.ballast.experts.rules.rearrangement.RearrangementState;
import dev.ballast.experts.rules.trial.TrialRules;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Admits, finds, stores and forgets a job's replicas. */
final class Fleet {
    /** Each replica has one, under its number, and each of its cycles starts it again. */
    static final String SILENCE = "experts.replica";

    static final int MOST_REPLICAS = 1024;
    private static final Duration DEFAULT_TIMEOUT = Duration.ofHours(1);

    /** A replica that the others have lapped so often has most likely gone, though it is not yet silent. */
    private static final int MOST_WINDOWS_BEHIND = 3;

    private Fleet() {}

    static List<Replica> all(ExpertJob job) {
        return job.table(Replica.class).all();
    }

    static Optional<Replica> find(ExpertJob job, @Nullable String name) {
        return all(job).stream().filter(replica -> replica.name.equals(name)).findAny();
    }

    static Replica require(ExpertJob job, String name) {
        return find(job, name).orElseThrow(() -> Refusal.notFound("job '%s' has no replica %s", job.name(), name));
    }

    static boolean isActive(ExpertJob job, Replica replica) {
        return !replica.isOverdueAfter(Duration.between(replica.last.at(), job.now()))
                && (replica.isStarting() || job.openWindow() - replica.window <= MOST_WINDOWS_BEHIND);
    }

    /** Its timer, unlike the clock, leaves out the time in which Ballast itself was down. */
    static boolean isSilent(ExpertJob job, Replica replica) {
        return replica.isOverdueAfter(Duration.between(replica.last.at(), job.now()))
                && job.dueAt(silence(replica))
                        .map(due ->
                                replica.isOverdueAfter(timeout(job.settings()).minus(Duration.between(job.now(), due))))
                        .orElse(true);
    }

    /** Returns the replica of this name, which may be a new one. If it refuses, it has changed nothing. */
    static Replica admit(ExpertJob job, String name, Deployment deployment) {
        Optional<Replica> known = find(job, name);
        FleetRecord record = FleetRecord.of(job);
        Optional<String> mismatch = deployment.mismatch(record.served());
        List<String> others = all(job).stream()
                .map(other -> other.name)
                .filter(other -> !other.equals(name))
                .toList();
        if (mismatch.isPresent() && !others.isEmpty()) {
            throw Refusal.conflict(
                    "replica %s serves %s; give it a job of its own, or delete %s once gone",
                    name, mismatch.get(), Words.naming("replica", others));
        }
        Replica replica = known.orElseGet(() -> join(job, name));
        if (mismatch.isPresent()) {
            job.effects()
                    .event(
                            "MODEL_CHANGED",
                            "Replica %s serves %s, so the earlier loads were dropped".formatted(name, mismatch.get()));
            Windows.forget(job);
            RoutingSamples.clear(job);
            SharedPlans.clear(job);
        }
        Deployment served = deployment.identityOver(mismatch.isPresent() ? Deployment.UNKNOWN : record.served());
        record.withoutRefusal(name).serving(served).save(job);
        job.effects().startTimer(silence(replica), timeout(job.settings()));
        return replica;
    }

    /** Notes why a replica gets no plans, for the job's concerns. */
    static void refuse(ExpertJob job, String name, String reason) {
        FleetRecord record = FleetRecord.of(job);
        if (record.refusedLately(job).stream()
                .noneMatch(earlier -> earlier.name().equals(name))) {
            job.effects().event("REPLICA_REFUSED", "Replica %s was refused: %s".formatted(name, reason));
        }
        record.with(new FleetView.Refused(name, job.now(), reason)).save(job);
    }

    static Replica save(ExpertJob job, Replica replica) {
        job.table(Replica.class).put(replica.number, replica);
        return replica;
    }

    static Placement held(ExpertJob job, Replica replica) {
        return job.table(Replica.Held.class).find(replica.number).orElseThrow().placement();
    }

    static void hold(ExpertJob job, Replica replica, Placement placement) {
        Table<Replica.Held> table = job.table(Replica.Held.class);
        if (table.find(replica.number)
                .filter(held -> held.placement().isSameAs(placement))
                .isEmpty()) {
            table.put(replica.number, new Replica.Held(placement));
            replica.version++;
        }
        replica.shape = placement.shape();
        replica.hasTable = placement.table() != null;
    }

    /** Cancels the rearrangement that it has yet to show, if there is one. */
    static void cancelInFlight(ExpertJob job, Replica replica, String reason) {
        if (replica.inFlight != null) {
            Lifecycle.finish(job, job.rearrangement(replica.inFlight), RearrangementState.CANCELLED, reason);
            replica.inFlight = null;
        }
    }

    /** Keeps a rearrangement beyond the job's limit on history, or lets it go. */
    static void pin(ExpertJob job, @Nullable Long id, boolean pinned) {
        Optional.ofNullable(id)
                .flatMap(job.table(Rearrangement.class)::find)
                .ifPresent(found -> job.save(found.withPinned(pinned)));
    }

    static void forget(ExpertJob job, Replica replica, String why) {
        cancelInFlight(job, replica, "replica " + replica.name + " was forgotten before it showed the plan");
        pin(job, replica.lastMove, false);
        pin(job, replica.proposal, false);
        Stream.of(Replica.class, Replica.Held.class, Replica.Shadowed.class)
                .forEach(type -> job.table(type).remove(replica.number));
        TrialRules.forget(job, replica.number);
        job.effects().cancelTimer(silence(replica));
        job.effects().event("REPLICA_FORGOTTEN", "Replica " + replica.name + " was forgotten: " + why);
    }

    static TimerName silence(Replica replica) {
        return new TimerName(SILENCE, String.valueOf(replica.number));
    }

    static Duration timeout(ExpertSettings settings) {
        return requireNonNullElse(settings.replicaTimeout(), DEFAULT_TIMEOUT);
    }

    /** Pods get new names at each start, so at the limit the name that has been gone longest makes way. */
    private static Replica join(ExpertJob job, String name) {
        List<Replica> all = all(job);
        if (all.size() >= MOST_REPLICAS) {
            Replica stalest = all.stream()
                    .filter(other -> !isActive(job, other))
                    .min(Comparator.comparing(other -> other.last.at()))
                    .orElseThrow(() -> Refusal.invalid(
                            "job '%s' has its limit of %d replicas; delete those that have gone, or use a second job",
                            job.name(), MOST_REPLICAS));
            forget(job, stalest, "it made way for replica " + name);
        }
        job.effects().event("REPLICA_JOINED", "Replica " + name + " has joined");
        Replica replica = new Replica();
        replica.number = all.isEmpty() ? 0 : all.get(all.size() - 1).number + 1;
        replica.name = name;
        replica.startedAt = job.now();
        return replica;
    }
}

package dev.ballast.experts.observed;

import dev.ballast.experts.changes.Cause;
import dev.ballast.experts.changes.Draft;
import dev.ballast.experts.changes.History;
import dev.ballast.experts.changes.Lifecycle;
import dev.ballast.experts.changes.Rearrangement;
import dev.ballast.experts.changes.RearrangementState;
import dev.ballast.experts.model.ExpertJob;
import dev.ballast.experts.model.ExpertJobs;
import dev.ballast.platform.Durations;
import dev.ballast.platform.Scope;
import dev.ballast.platform.Words;
import dev.ballast.platform.timers.Timer;
import dev.ballast.platform.timers.TimerHandler;
import dev.ballast.platform.timers.Timers;
import java.time.Clock;
import java.time.Instant;
import java.util.BitSet;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import org.springframework.context.annotation.Bean;
import org.springframework.stereotype.Component;

/** Starts and ends the changes of layers, and the rearrangements that they belong to. Call it under the job's lock. */
@Component
class Flights {
    /** Held by each rearrangement in flight, under its id. */
    private static final String DEADLINE = "experts.observed";

    private final LayerStore store;
    private final ExpertJobs jobs;
    private final History history;
    private final Lifecycle lifecycle;
    private final Timers timers;
    private final Clock clock;

    Flights(LayerStore store, ExpertJobs jobs, History history, Lifecycle lifecycle, Timers timers, Clock clock) {
        this.store = store;
        this.jobs = jobs;
        this.history = history;
        this.lifecycle = lifecycle;
        this.timers = timers;
        this.clock = clock;
    }

    /** Starts an automatic rearrangement. */
    void launch(ExpertJob job, Draft draft, List<WatchedLayer> layers) {
        String reason = "all ranks have reported " + naming(layers);
        Rearrangement change = history.propose(job, Cause.AUTO, draft, reason);
        lifecycle.stage(job, change);
        offer(job, change, draft, layers);
    }

    void offer(ExpertJob job, Rearrangement change, Draft draft, Collection<WatchedLayer> layers) {
        long serial = store.nextSerial(job);
        layers.forEach(
                layer -> layer.offer(change.id(), draft.to().placement()[layer.number()], serial, clock.instant()));
        store.save(job, layers);
        timers.start(lease(job, change), job.settings().stageDeadline());
        settle(job, change.id(), "the ranks hold that placement already");
    }

    /** Ends a rearrangement if none of its layers is left in flight. */
    void settle(ExpertJob job, long id, String reason) {
        if (store.confirmations(id).isEmpty()) {
            Rearrangement change = history.get(job, id);
            lifecycle.confirm(job, change, reason);
            ended(job, change);
        }
    }

    /** Frees the layers of a rearrangement that has failed or was cancelled. */
    void abandon(ExpertJob job, Rearrangement change) {
        List<WatchedLayer> layers = store.inFlight(job, change.id());
        layers.forEach(layer -> layer.land(true, clock.instant()));
        store.save(job, layers);
        ended(job, change);
    }

    List<Integer> unconfirmedRanks(Rearrangement change) {
        List<BitSet> layers = store.confirmations(change.id());
        return change.participants().stream()
                .filter(rank -> layers.stream().anyMatch(confirmed -> !confirmed.get(rank)))
                .boxed()
                .toList();
    }

    Optional<Instant> deadline(ExpertJob job, Rearrangement change) {
        return timers.dueAt(lease(job, change));
    }

    @Bean
    TimerHandler flightsTimers() {
        return new TimerHandler(DEADLINE, this::expired);
    }

    void expired(Scope scope, List<String> holders) {
        ExpertJob job = jobs.get(scope);
        for (String id : holders) {
            Rearrangement change = history.get(job, Long.parseLong(id));
            String reason = "%s did not report the new experts of %s within %s"
                    .formatted(
                            Words.naming("rank", unconfirmedRanks(change)),
                            naming(store.inFlight(job, change.id())),
                            Durations.format(job.settings().stageDeadline()));
            lifecycle.finish(job, change, RearrangementState.FAILED, reason);
            abandon(job, change);
        }
    }

    static String naming(Collection<WatchedLayer> layers) {
        return Words.naming("layer", layers.stream().map(WatchedLayer::number).toList());
    }

    /** The job stays in flight while any of its layers is. */
    private void ended(ExpertJob job, Rearrangement change) {
        timers.cancel(lease(job, change));
        Long other = store.newestInFlight(job);
        if (other != null) {
            job.begin(other);
        }
    }

    private static Timer lease(ExpertJob job, Rearrangement change) {
        return new Timer(job.scope(), DEADLINE, String.valueOf(change.id()));
    }
}

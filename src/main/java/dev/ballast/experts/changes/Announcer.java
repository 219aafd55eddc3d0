package dev.ballast.experts.changes;

import dev.ballast.experts.model.ExpertJob;
import dev.ballast.job.Events;
import dev.ballast.job.JobMeters;
import dev.ballast.platform.waiting.Wakeups;
import java.time.Duration;
import java.util.stream.Stream;
import org.springframework.stereotype.Component;

/** Tells the event history, the waiting ranks and Prometheus what a rearrangement did. */
@Component
public class Announcer {
    private static final String OUTCOMES = "ballast.experts.rearrangements";
    private static final String OUTCOMES_HELP = "Rearrangements ended";

    private final Events events;
    private final Wakeups wakeups;
    private final JobMeters meters;

    Announcer(Events events, Wakeups wakeups, JobMeters meters) {
        this.events = events;
        this.wakeups = wakeups;
        this.meters = meters;
    }

    /** Starts a job's counters at zero, or Prometheus would not see the first failure as a rise. */
    public void declared(ExpertJob job) {
        Stream.of(RearrangementState.values())
                .filter(state -> state.successors().isEmpty())
                .forEach(state -> meters.count(OUTCOMES, OUTCOMES_HELP, job.name(), 0, "outcome", state.name()));
        moved(job, 0);
    }

    void entered(ExpertJob job, Rearrangement change, String reason) {
        RearrangementState state = change.state();
        events.record(
                job.scope(),
                "REARRANGEMENT_" + state,
                "Rearrangement %d is %s: %s".formatted(change.id(), state, reason));
        wakeups.wake(job.scope());
        if (state.successors().isEmpty()) {
            meters.count(OUTCOMES, OUTCOMES_HELP, job.name(), 1, "outcome", state.name());
        }
    }

    void planned(ExpertJob job, Duration taken) {
        meters.time("ballast.experts.planning", "Time taken to plan", job.name(), taken);
    }

    void moved(ExpertJob job, int moves) {
        meters.count("ballast.experts.moves", "Experts moved by committed rearrangements", job.name(), moves);
    }
}

package dev.ballast.experts.changes;

import dev.ballast.experts.loads.Windows;
import dev.ballast.experts.model.ExpertJob;
import dev.ballast.experts.model.ExpertJobs;
import dev.ballast.experts.model.Layout;
import dev.ballast.platform.Words;
import dev.ballast.platform.timers.Timer;
import dev.ballast.platform.timers.Timers;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.Locale;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.springframework.context.ApplicationEventPublisher;
import org.springframework.stereotype.Service;

/** Takes a rearrangement from state to state, with all that each step means for its job. Call it under the job's lock. */
@Service
public class Lifecycle {
    /** The lease that bounds the present phase. */
    public static final String DEADLINE = "experts.phase";

    private final ExpertJobs jobs;
    private final History history;
    private final Windows windows;
    private final Timers timers;
    private final Announcer announcer;
    private final ApplicationEventPublisher publisher;
    private final Clock clock;

    Lifecycle(
            ExpertJobs jobs,
            History history,
            Windows windows,
            Timers timers,
            Announcer announcer,
            ApplicationEventPublisher publisher,
            Clock clock) {
        this.jobs = jobs;
        this.history = history;
        this.windows = windows;
        this.timers = timers;
        this.announcer = announcer;
        this.publisher = publisher;
        this.clock = clock;
    }

    void skip(ExpertJob job, Rearrangement change, String reason) {
        enter(job, change, RearrangementState.SKIPPED, reason);
    }

    public void stage(ExpertJob job, Rearrangement change) {
        Figures figures = change.figures();
        String disk = figures.fromDisk() == 0
                ? ""
                : ", %d of them from disk as no living rank holds the expert,".formatted(figures.fromDisk());
        enter(
                job,
                change,
                RearrangementState.STAGING,
                String.format(
                        Locale.ROOT,
                        "%s%s to take the balance from %.3f to %.3f",
                        Words.count(figures.moves(), "move"),
                        disk,
                        figures.balanceBefore(),
                        figures.balanceAfter()));
        job.begin(change.id());
    }

    /** Bounds the present phase. Only the courier knows how long that may take, and what to do when time is up. */
    public void setDeadline(ExpertJob job, Duration term) {
        timers.start(new Timer(job.scope(), DEADLINE), term);
    }

    /** The commit point: the new placement is live from here on. */
    public void commit(ExpertJob job, Rearrangement change, @Nullable Long atStep, String reason) {
        enter(job, change, RearrangementState.SWITCHING, reason);
        Layout target = history.draftOf(job, change).to();
        if (!target.topology().equals(job.topology())) {
            // What was counted while ranks came or went is no guide to what follows.
            windows.reset(job);
        }
        change.committed(jobs.makeLive(job, target, change.id()), atStep);
        announcer.moved(job, change.figures().moves());
    }

    /** Ends as DONE a rearrangement whose layers the caller has made live already, one by one. */
    public void confirm(ExpertJob job, Rearrangement change, String reason) {
        enter(job, change, RearrangementState.SWITCHING, reason);
        change.committed(job.liveVersion(), null);
        announcer.moved(job, change.figures().moves());
        finish(job, change, RearrangementState.DONE, "placement version " + job.liveVersion() + " is live");
    }

    /** Ends it as DONE, FAILED or CANCELLED. */
    public void finish(ExpertJob job, Rearrangement change, RearrangementState outcome, String reason) {
        boolean flew = change.state().isInFlight();
        enter(job, change, outcome, reason);
        if (flew) {
            job.end(outcome == RearrangementState.DONE);
            timers.cancel(new Timer(job.scope(), DEADLINE));
            publisher.publishEvent(new FlightEnded(job));
        }
    }

    Optional<Instant> deadline(ExpertJob job) {
        return timers.dueAt(new Timer(job.scope(), DEADLINE));
    }

    private void enter(ExpertJob job, Rearrangement change, RearrangementState state, String reason) {
        change.enter(new Transition(state, clock.instant(), reason));
        announcer.entered(job, change, reason);
    }
}

package dev.ballast.experts.changes;

import dev.ballast.experts.loads.WindowReady;
import dev.ballast.experts.loads.Windows;
import dev.ballast.experts.model.ExpertJob;
import dev.ballast.experts.model.ExpertJobs;
import dev.ballast.experts.model.TriggerMode;
import dev.ballast.job.Events;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Scope;
import dev.ballast.platform.timers.Timer;
import dev.ballast.platform.timers.TimerHandler;
import dev.ballast.platform.timers.Timers;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.springframework.context.annotation.Bean;
import org.springframework.context.event.EventListener;
import org.springframework.stereotype.Service;

/** Triggers a rearrangement when the window is ready and the cool-down is over. */
@Service
public class AutoTrigger {
    /** Due at once to ask for a look, and after the cool-down to hold one back. */
    private static final String NEXT_LOOK = "experts.trigger";

    private final ExpertJobs jobs;
    private final Windows windows;
    private final Decisions decisions;
    private final Timers timers;
    private final Events events;

    AutoTrigger(ExpertJobs jobs, Windows windows, Decisions decisions, Timers timers, Events events) {
        this.jobs = jobs;
        this.windows = windows;
        this.decisions = decisions;
        this.timers = timers;
        this.events = events;
    }

    /** Asks for a look, off the caller's thread. Call it under the job's lock. */
    public void review(ExpertJob job) {
        if (isAutomatic(job) && nextLook(job).isEmpty()) {
            timers.start(new Timer(job.scope(), NEXT_LOOK), Duration.ZERO);
        }
    }

    /** A changed cool-down does not wait for the old one. */
    public void restartCoolDown(ExpertJob job) {
        if (nextLook(job).isPresent()) {
            coolDown(job);
        }
    }

    public Optional<Instant> nextLook(ExpertJob job) {
        return timers.dueAt(new Timer(job.scope(), NEXT_LOOK));
    }

    @EventListener
    void on(WindowReady ready) {
        review(ready.job());
    }

    @EventListener
    void on(FlightEnded ended) {
        if (!ended.job().settings().delivery().goesByLayer()) {
            coolDown(ended.job());
        }
    }

    @Bean
    TimerHandler autoTriggerTimers() {
        return new TimerHandler(NEXT_LOOK, this::expired);
    }

    void expired(Scope scope, List<String> holders) {
        ExpertJob job = jobs.get(scope);
        boolean free = isAutomatic(job) && !job.paused() && job.changeInFlight() == null;
        if (free && windows.current(job).isReady(job)) {
            try {
                decisions.trigger(job, TriggerRequest.DEFAULT, Cause.AUTO);
            } catch (Refusal refusal) {
                events.record(scope, "TRIGGER_REFUSED", "No automatic rearrangement: " + refusal.getMessage());
            }
            coolDown(job);
        }
    }

    private static boolean isAutomatic(ExpertJob job) {
        return job.settings().trigger() == TriggerMode.AUTO
                && !job.settings().delivery().goesByLayer();
    }

    private void coolDown(ExpertJob job) {
        timers.start(new Timer(job.scope(), NEXT_LOOK), job.settings().coolDown());
    }
}

package dev.ballast.experts.loads;

import dev.ballast.experts.model.ExpertJob;
import dev.ballast.experts.model.ExpertJobs;
import dev.ballast.experts.planner.Policy;
import dev.ballast.job.Events;
import dev.ballast.platform.Durations;
import dev.ballast.platform.Scope;
import dev.ballast.platform.Words;
import dev.ballast.platform.timers.Timer;
import dev.ballast.platform.timers.TimerHandler;
import dev.ballast.platform.timers.Timers;
import java.time.Clock;
import java.util.ArrayList;
import java.util.List;
import org.springframework.context.ApplicationEventPublisher;
import org.springframework.context.annotation.Bean;
import org.springframework.data.domain.Limit;
import org.springframework.stereotype.Service;

/** Opens and closes a job's windows, and stops waiting for silent ranks at the deadline. Call it in a transaction. */
@Service
public class Windows {
    private static final String DEADLINE = "experts.reports";

    private final WindowRepository windows;
    private final ExpertJobs jobs;
    private final Timers timers;
    private final Events events;
    private final ApplicationEventPublisher publisher;
    private final Clock clock;

    Windows(
            WindowRepository windows,
            ExpertJobs jobs,
            Timers timers,
            Events events,
            ApplicationEventPublisher publisher,
            Clock clock) {
        this.windows = windows;
        this.jobs = jobs;
        this.timers = timers;
        this.events = events;
        this.publisher = publisher;
        this.clock = clock;
    }

    public LoadWindow current(ExpertJob job) {
        return windows.findById(new LoadWindow.Key(job.name(), job.openWindow()))
                .orElseThrow(job.scope()::undeclared);
    }

    /** The sums of up to {@code count} recent windows that have load, the open one included, oldest first. */
    public List<long[][]> recent(ExpertJob job, int count) {
        List<long[][]> sums = new ArrayList<>();
        windows.newestWithLoad(job.name(), Limit.of(count)).forEach(window -> sums.add(0, window.sums()));
        return sums;
    }

    /** The newest loads that the job has seen, or zeros. */
    public long[][] latest(ExpertJob job) {
        List<long[][]> recent = recent(job, 1);
        return recent.isEmpty() ? current(job).sums() : recent.get(0);
    }

    /** Gives the job an empty open window, in place of any that it has. */
    public void reset(ExpertJob job) {
        windows.save(new LoadWindow(job, clock.instant()));
        timers.cancel(new Timer(job.scope(), DEADLINE));
    }

    /** Closes the open window, unless it is empty. */
    public void close(ExpertJob job) {
        if (current(job).tokens() > 0) {
            windows.deleteUpTo(job.name(), job.openWindow() - Policy.WINDOWS);
            job.nextWindow();
            reset(job);
        }
    }

    void startDeadline(ExpertJob job) {
        timers.start(new Timer(job.scope(), DEADLINE), job.settings().reportDeadline());
    }

    void announceIfReady(ExpertJob job, LoadWindow window) {
        if (window.isReady(job)) {
            publisher.publishEvent(new WindowReady(job));
        }
    }

    @Bean
    TimerHandler windowsTimers() {
        return new TimerHandler(DEADLINE, this::expired);
    }

    void expired(Scope scope, List<String> holders) {
        ExpertJob job = jobs.get(scope);
        LoadWindow window = current(job);
        List<Integer> missing = window.missingRanks(job);
        if (!missing.isEmpty()) {
            window.markOverdue();
            events.record(
                    scope,
                    "RANKS_SILENT",
                    "Window %d goes on without %s, silent for %s"
                            .formatted(
                                    window.number(),
                                    Words.naming("rank", missing),
                                    Durations.format(job.settings().reportDeadline())));
            announceIfReady(job, window);
        }
    }
}

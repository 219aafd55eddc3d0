package dev.ballast.experts.rules.loads;

import dev.ballast.experts.planner.Policy;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.TimerName;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** Opens, closes and finds a job's windows. Every closed window has load. */
public final class Windows {
    /** Runs from a window's first report until silent ranks are no longer waited for. */
    public static final TimerName REPORT_DEADLINE = TimerName.of("experts.reports");

    private Windows() {}

    public static LoadWindow open(ExpertJob job) {
        return job.table(LoadWindow.class).find(job.openWindow()).orElseThrow(job.scope()::undeclared);
    }

    /** The newest window that has load, or else the open one. */
    public static LoadWindow newest(ExpertJob job) {
        LoadWindow open = open(job);
        return open.tokens() > 0
                ? open
                : job.table(LoadWindow.class).find(open.number() - 1).orElse(open);
    }

    /** The newest window that shows the whole model's load. A few ranks or layers alone give a balance that never was. */
    public static Optional<LoadWindow> newestComplete(ExpertJob job) {
        LoadWindow open = open(job);
        boolean everyLayer = IntStream.of(job.settings().moeLayers())
                .allMatch(layer -> LongStream.of(open.sums()[layer]).anyMatch(count -> count > 0));
        boolean complete = open.tokens() > 0 && (open.missingRanks(job).isEmpty() || (open.overdue() && everyLayer));
        return complete ? Optional.of(open) : job.table(LoadWindow.class).find(open.number() - 1);
    }

    /** The number of the newest window that an automatic plan may be made from, or 0. */
    public static long lastReady(ExpertJob job) {
        LoadWindow open = open(job);
        return open.isReady(job)
                ? open.number()
                : job.table(LoadWindow.class)
                        .find(open.number() - 1)
                        .map(LoadWindow::number)
                        .orElse(0L);
    }

    /** The sums of the recent windows that have load, oldest first; or one of zeros. */
    public static List<long[][]> recent(ExpertJob job) {
        return endingWith(job, newest(job).number());
    }

    public static List<long[][]> endingWith(ExpertJob job, long newest) {
        return job.table(LoadWindow.class).between(newest + 1 - Policy.WINDOWS, newest).stream()
                .map(LoadWindow::sums)
                .toList();
    }

    /**
     * Closes the open window as it stood when a plan read it, unless it was empty. Reports that came during the
     * planning go into the next one.
     */
    public static void close(ExpertJob job, LoadWindow asPlanned) {
        if (asPlanned.tokens() > 0) {
            LoadWindow next = open(job).remainderAfter(asPlanned, job.now());
            job.table(LoadWindow.class).remove(job.openWindow() - Policy.WINDOWS);
            job.nextWindow();
            save(job, asPlanned);
            save(job, next);
            job.effects().cancelTimer(REPORT_DEADLINE);
        }
    }

    /** Drops all loads, as they were another model's. */
    public static void forget(ExpertJob job) {
        LongStream.rangeClosed(job.openWindow() - Policy.WINDOWS, job.openWindow())
                .forEach(job.table(LoadWindow.class)::remove);
        job.nextWindow();
        reset(job);
    }

    /** Gives the job an empty open window, in place of any that it has. */
    public static void reset(ExpertJob job) {
        save(job, LoadWindow.empty(job));
        job.effects().cancelTimer(REPORT_DEADLINE);
    }

    public static void save(ExpertJob job, LoadWindow window) {
        job.table(LoadWindow.class).put(window.number(), window);
    }
}

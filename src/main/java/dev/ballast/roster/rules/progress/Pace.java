package dev.ballast.roster.rules.progress;

import static java.util.Objects.requireNonNullElse;

import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * One program's progress. Times are in milliseconds.
 *
 * @param startedAt its first report, on the wall clock
 * @param steppedAt when it came to its step, on the wall clock
 * @param advancedAt when it last moved on, on the timers' clock
 * @param starting whether it has yet to pass the first step that it reported
 * @param window the stretch of steps over which its compute is being measured
 */
public record Pace(
        long startedAt,
        long step,
        StepSource source,
        long steppedAt,
        long advancedAt,
        boolean starting,
        long allowance,
        boolean waiting,
        @Nullable Window window) {

    private static final int SHORTEST_WINDOW_STEPS = 3;
    private static final long SHORTEST_WINDOW_MILLIS = 2_000;

    /**
     * Where the open window began, and the seconds for a step in the closed ones.
     *
     * @param own its own compute in the last
     * @param sustained the lesser of that in the last two, so that one slow moment makes no straggler; 0 until there are two
     * @param wall all the time in the last
     * @param steps how many the last had
     * @param earlierOwn its own compute in the one before
     */
    public record Window(
            long step,
            double busy,
            long at,
            double own,
            double sustained,
            double wall,
            long steps,
            double earlierOwn,
            long earlierSteps) {
        /** About when the last two began. */
        public Instant slowSince() {
            return Instant.ofEpochMilli(at - Math.round(wall * (steps + earlierSteps) * 1e3));
        }
    }

    /** Earlier releases stored neither the source nor the time of the step. */
    public Pace {
        source = requireNonNullElse(source, StepSource.REPORTED);
        steppedAt = steppedAt == 0 ? startedAt : steppedAt;
    }

    static Pace first(ProgressReport report, long uptime) {
        return new Pace(
                report.at().toEpochMilli(),
                report.step(),
                report.source(),
                report.steppedAt().toEpochMilli(),
                uptime,
                true,
                report.allowance().toMillis(),
                report.waiting(),
                next(null, report));
    }

    Pace after(ProgressReport report, long uptime) {
        if (report.source().inferred() != source.inferred()) {
            return first(report, uptime);
        }
        long allowed = report.allowance().toMillis();
        boolean stepped = report.step() != step;
        return new Pace(
                startedAt,
                report.step(),
                report.source(),
                stepped ? report.steppedAt().toEpochMilli() : steppedAt,
                stepped || allowed != allowance || (report.starting() && !starting) ? uptime : advancedAt,
                report.starting() || (starting && !stepped),
                allowed,
                report.waiting(),
                // The first step is slow for reasons of its own.
                next(starting && report.step() - step < SHORTEST_WINDOW_STEPS ? null : window, report));
    }

    /** Whether it may take longer than the hang timeout, and others may be waiting for it. */
    boolean excused() {
        return starting || allowance > 0;
    }

    private static @Nullable Window next(@Nullable Window open, ProgressReport report) {
        Double busy = report.busySeconds();
        long at = report.steppedAt().toEpochMilli();
        if (busy == null) {
            return open;
        }
        if (open == null || busy < open.busy || report.step() < open.step) {
            return new Window(report.step(), busy, at, 0, 0, 0, 0, 0, 0);
        }
        long steps = report.step() - open.step;
        if (steps < SHORTEST_WINDOW_STEPS || at - open.at < SHORTEST_WINDOW_MILLIS) {
            return open;
        }
        double own = (busy - open.busy) / steps;
        return new Window(
                report.step(),
                busy,
                at,
                own,
                Math.min(own, open.own),
                (at - open.at) / 1e3 / steps,
                steps,
                open.own,
                open.steps);
    }
}

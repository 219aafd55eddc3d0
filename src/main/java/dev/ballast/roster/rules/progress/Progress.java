package dev.ballast.roster.rules.progress;

import dev.ballast.roster.rules.RosterData;
import dev.ballast.roster.rules.RosterSettings;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.function.Predicate;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * The progress of one generation's programs, and the hangs and stragglers that it shows. A member that has reported
 * nothing is not in it. Deadlines are on the timers' clock, which stands still while Ballast is down.
 *
 * @param resumedAt when a member last came out of a first step or an allowance, for which the others may have waited
 */
public record Progress(@Nullable Training training, long resumedAt, Map<String, Pace> paces) {
    public static final Progress NONE = new Progress(null, 0, Map.of());

    /** With these reports, and without the programs that have ended or restarted since theirs. */
    public Progress with(Map<String, ProgressReport> reports, RosterData roster, long uptime) {
        Map<String, Pace> next = new HashMap<>(paces);
        next.entrySet()
                .removeIf(
                        pace -> !roster.runsSince(pace.getKey(), pace.getValue().startedAt()));
        long resumed = resumedAt;
        Training span = training;
        for (Map.Entry<String, ProgressReport> each : reports.entrySet()) {
            ProgressReport report = each.getValue();
            if (report.generation() != roster.generation().number()
                    || !roster.runsSince(each.getKey(), report.at().toEpochMilli())) {
                continue;
            }
            Pace before = next.get(each.getKey());
            Pace pace = before == null ? Pace.first(report, uptime) : before.after(report, uptime);
            next.put(each.getKey(), pace);
            if (before != null && before.excused() && !pace.excused()) {
                resumed = uptime;
            }
            if (before == null || before.step() != pace.step()) {
                span = extended(span, report);
            }
        }
        return new Progress(slowed(span, next, roster.run().alarms().stragglers()), resumed, next);
    }

    private static Training extended(@Nullable Training span, ProgressReport report) {
        if (span == null) {
            return new Training(report.generation(), report.at(), report.step(), report.at(), report.step(), 0);
        }
        Instant lastAt = report.at().isAfter(span.lastAt()) ? report.at() : span.lastAt();
        return new Training(
                span.generation(),
                span.firstAt(),
                span.firstStep(),
                lastAt,
                Math.max(span.lastStep(), report.step()),
                span.slowedSeconds());
    }

    private @Nullable Training slowed(@Nullable Training span, Map<String, Pace> next, List<String> stragglers) {
        if (span == null || training == null || stragglers.isEmpty()) {
            return span;
        }
        double seconds = Duration.between(training.lastAt(), span.lastAt()).toMillis() / 1e3;
        return new Training(
                span.generation(),
                span.firstAt(),
                span.firstStep(),
                span.lastAt(),
                span.lastStep(),
                span.slowedSeconds() + seconds * new Stragglers(next).delay(stragglers));
    }

    /** {@code known} are those named so far, which stay named until they are nearly back in step. */
    public List<String> stragglers(List<String> known) {
        return new Stragglers(paces).find(known);
    }

    public List<String> hung(RosterSettings settings, long uptime) {
        long timeout = settings.hangTimeout().toMillis();
        if (timeout == 0 || paces.isEmpty() || uptime < excusedUntil(settings)) {
            return List.of();
        }
        Predicate<Pace> overdue = pace -> deadline(pace, timeout) <= uptime;
        if (paces.values().stream().anyMatch(pace -> uptime - pace.advancedAt() < timeout / 2)) {
            return names(overdue.and(pace -> !pace.waiting()));
        }
        // All stand still, so most of them are waiting for the few that are furthest behind.
        boolean allWait = paces.values().stream().allMatch(Pace::waiting);
        Predicate<Pace> atWork = pace -> allWait || !pace.waiting();
        long behind = paces.values().stream()
                .filter(atWork)
                .mapToLong(Pace::step)
                .min()
                .orElseThrow();
        Predicate<Pace> named = atWork.and(pace -> pace.step() == behind);
        return paces.values().stream().filter(named).allMatch(overdue) ? names(named) : List.of();
    }

    /** The next time at which {@link #hung} may change without a report. */
    public OptionalLong nextDeadline(RosterSettings settings, long uptime) {
        long timeout = settings.hangTimeout().toMillis();
        if (timeout == 0) {
            return OptionalLong.empty();
        }
        long excusedUntil = excusedUntil(settings);
        return paces.values().stream()
                .flatMapToLong(pace -> LongStream.of(deadline(pace, timeout), pace.advancedAt() + timeout / 2))
                .map(time -> Math.max(time, excusedUntil))
                .filter(time -> time > uptime)
                .min();
    }

    private long deadline(Pace pace, long timeout) {
        return Math.max(pace.advancedAt(), resumedAt) + timeout;
    }

    private long excusedUntil(RosterSettings settings) {
        long start = settings.startTimeout().toMillis();
        return paces.values().stream()
                .filter(Pace::excused)
                .mapToLong(pace -> pace.advancedAt() + Math.max(pace.allowance(), pace.starting() ? start : 0))
                .max()
                .orElse(0);
    }

    private List<String> names(Predicate<Pace> which) {
        return paces.entrySet().stream()
                .filter(pace -> which.test(pace.getValue()))
                .map(Map.Entry::getKey)
                .sorted()
                .toList();
    }
}

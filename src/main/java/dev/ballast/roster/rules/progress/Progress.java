package dev.ballast.roster.rules.progress;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.roster.rules.RosterData;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The progress of one generation's programs. Deadlines are on the timers' clock, which stands still while Ballast is down.
 *
 * @param resumedAt when a member last came out of a first step or an allowance, for which the others may have waited
 * @param paces by member. One that has reported nothing has none
 * @param beganAt when the generation formed
 * @param restartedAt by member, when a program that had reported started again by itself
 */
public record Progress(
        @Nullable Training training,
        long resumedAt,
        Map<String, Pace> paces,
        long beganAt,
        Map<String, Long> restartedAt) {
    public static final Progress NONE = beginning(0);

    /** Earlier releases stored no restarts. */
    public Progress {
        restartedAt = requireNonNullElse(restartedAt, Map.of());
    }

    public static Progress beginning(long uptime) {
        return new Progress(null, 0, Map.of(), uptime, Map.of());
    }

    /** With these reports, and without the programs that have ended or restarted since theirs. */
    public Progress with(Map<String, ProgressReport> reports, RosterData roster, long uptime) {
        Map<String, Pace> next = new HashMap<>(paces);
        Map<String, Long> restarted = new HashMap<>(restartedAt);
        paces.forEach((name, pace) -> {
            if (!roster.runsSince(name, pace.startedAt())) {
                next.remove(name);
                restarted.put(name, uptime);
            }
        });
        boolean interrupted = roster.run().incidents().stalled();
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
            if (span == null) {
                span = Training.first(report);
            } else if (before == null) {
                span = restarted.containsKey(each.getKey())
                        ? span.advanced(report, false, true)
                        : span.joinedBy(report);
            } else if (before.step() != pace.step() || before.source() != pace.source()) {
                span = span.advanced(
                        report, before.source() == pace.source() && pace.step() < before.step(), interrupted);
            }
        }
        if (span != null && !interrupted) {
            span = span.slowedBy(new Stragglers(comparable(next))
                    .secondsAdded(paces, roster.run().alarms().stragglers()));
        }
        return new Progress(span, resumed, next, beganAt, restarted);
    }

    /** {@code known} are those named so far, which stay named until they are nearly back in step. */
    public List<String> stragglers(List<String> known) {
        return new Stragglers(comparable(paces)).find(known);
    }

    /** Where some programs report their steps, those that were only inferred for the others have other numbers. */
    static Map<String, Pace> comparable(Map<String, Pace> paces) {
        Map<String, Pace> reported = new HashMap<>(paces);
        reported.values().removeIf(pace -> pace.source().inferred());
        return reported.isEmpty() ? paces : reported;
    }
}

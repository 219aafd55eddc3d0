package dev.ballast.console;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toList;

import dev.ballast.roster.rules.supervision.Cause;
import dev.ballast.roster.rules.supervision.Incident;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;

/** A run's incidents on an axis of time, in a lane for each cause. */
public record Timeline(Instant from, Instant to, Map<Cause, List<Span>> lanes) {
    /** An incident, with its place as percentages of the axis. */
    public record Span(Incident incident, double left, double width) {
        public String style() {
            return String.format(Locale.ROOT, "left: %.2f%%; width: %.2f%%", left, width);
        }
    }

    /** Incidents of earlier runs are left out. */
    static Timeline of(Instant from, Instant to, List<Incident> incidents) {
        double millis = (double) Math.max(1, Duration.between(from, to).toMillis());
        return new Timeline(
                from,
                to,
                incidents.stream()
                        .filter(incident -> !incident.startedAt().isBefore(from))
                        .collect(groupingBy(
                                Incident::cause,
                                TreeMap::new,
                                mapping(
                                        incident -> {
                                            double left = percent(from, incident.startedAt(), millis);
                                            double right =
                                                    percent(from, requireNonNullElse(incident.endedAt(), to), millis);
                                            return new Span(incident, left, right - left);
                                        },
                                        toList()))));
    }

    public double seconds() {
        return Duration.between(from, to).toMillis() / 1000.0;
    }

    private static double percent(Instant from, Instant at, double millis) {
        return Math.min(100, 100.0 * Duration.between(from, at).toMillis() / millis);
    }
}

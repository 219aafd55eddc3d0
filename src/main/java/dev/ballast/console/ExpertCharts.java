package dev.ballast.console;

import dev.ballast.experts.offline.Sizing;
import dev.ballast.experts.planner.CurvePoint;
import dev.ballast.experts.rules.rearrangement.RearrangementState;
import dev.ballast.experts.rules.rearrangement.Transition;
import dev.ballast.experts.web.RearrangementView;
import dev.ballast.platform.Words;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The charts of expert balancing. */
final class ExpertCharts {
    private ExpertCharts() {}

    private enum Kind {
        COUNTED("On reported loads"),
        PREDICTED("Predicted");

        private final String label;

        Kind(String label) {
            this.label = label;
        }
    }

    private record Reading(double at, Kind kind, double balance) {}

    /**
     * The balance at each trigger and now, beside what each rearrangement predicted as it went live. The readings of
     * several replicas are not joined, as none follows from the one before.
     */
    static Chart balanceOverTime(List<RearrangementView> history, @Nullable Double present, Instant now) {
        List<Reading> readings = new ArrayList<>();
        List<Chart.Mark> marks = new ArrayList<>();
        for (RearrangementView change : history) {
            // Without loads, a balance of 1 is only a convention.
            if (change.balanceBefore() == 1) {
                continue;
            }
            Transition proposed = change.transitions().get(0);

            readings.add(new Reading(seconds(proposed.at()), Kind.COUNTED, change.balanceBefore()));
            change.transitions().stream()
                    .filter(step -> step.state() == RearrangementState.SWITCHING)
                    .forEach(commit -> {
                        // The old placement serves until the commit, so the line must not step before it.
                        if (change.replica() == null) {
                            readings.add(new Reading(seconds(commit.at()), Kind.COUNTED, change.balanceBefore()));
                        }
                        readings.add(new Reading(seconds(commit.at()) + 0.001, Kind.PREDICTED, change.balanceAfter()));
                        marks.add(new Chart.Mark(seconds(commit.at()), "#" + change.id()));
                    });
        }
        if (present != null) {
            readings.add(new Reading(seconds(now), Kind.COUNTED, present));
        }
        readings.sort(Comparator.comparingDouble(Reading::at));
        boolean fleet = history.stream()
                        .map(RearrangementView::replica)
                        .filter(Objects::nonNull)
                        .distinct()
                        .count()
                > 1;
        List<Chart.Series> series = Stream.of(Kind.values())
                .filter(kind -> readings.stream().anyMatch(reading -> reading.kind() == kind))
                .map(kind -> Chart.series(
                        kind.label,
                        kind == Kind.COUNTED && !fleet ? Chart.Style.STEPS : Chart.Style.DOTS,
                        readings,
                        reading -> reading.kind() == kind ? reading.balance() : null))
                .toList();
        return new Chart(
                "Balance over time, with " + Words.count(marks.size(), "rearrangement") + " marked",
                null,
                readings.stream().map(Reading::at).toList(),
                series,
                marks);
    }

    /** A fresh plan has only its two ends, and a line between them would promise what nothing has found. */
    static Chart balanceByMoves(List<CurvePoint> points, int chosen) {
        List<CurvePoint> curve = points.size() > 2 ? points : List.of();
        return new Chart(
                "The balance that each number of moves buys",
                "Moves",
                curve.stream().map(CurvePoint::moves).toList(),
                List.of(Chart.line("Balance", curve, CurvePoint::balance)),
                List.of(new Chart.Mark(chosen, "this plan")));
    }

    static Chart balanceBySlots(List<Sizing> curve, int chosen) {
        return new Chart(
                "The balance that each number of slots buys",
                "Slots",
                curve.stream().map(Sizing::slots).toList(),
                List.of(Chart.line("Balance", curve, Sizing::balance)),
                List.of(new Chart.Mark(chosen, "this plan")));
    }

    private static double seconds(Instant time) {
        return time.toEpochMilli() / 1000.0;
    }
}

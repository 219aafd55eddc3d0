package dev.ballast.console;

import dev.ballast.experts.planner.CurvePoint;
import dev.ballast.experts.planner.SparePoint;
import dev.ballast.experts.rules.RearrangementState;
import dev.ballast.experts.web.RearrangementView;
import dev.ballast.platform.Words;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The charts of expert balancing. */
final class ExpertCharts {
    private ExpertCharts() {}

    private record Reading(double at, double balance) {}

    /** The live placement's balance at each trigger, with a step up wherever a rearrangement went live. */
    static Chart balanceOverTime(List<RearrangementView> history, @Nullable Double present, Instant now) {
        List<Reading> readings = new ArrayList<>();
        List<Chart.Mark> marks = new ArrayList<>();
        for (RearrangementView change : history) {
            // Without loads, a balance of 1 is only a convention.
            if (change.balanceBefore() == 1) {
                continue;
            }
            readings.add(new Reading(seconds(change.transitions().get(0).at()), change.balanceBefore()));
            change.transitions().stream()
                    .filter(step -> step.state() == RearrangementState.SWITCHING)
                    .forEach(commit -> {
                        readings.add(new Reading(seconds(commit.at()) + 0.001, change.balanceBefore()));
                        readings.add(new Reading(seconds(commit.at()) + 0.002, change.balanceAfter()));
                        marks.add(new Chart.Mark(seconds(commit.at()), "#" + change.id()));
                    });
        }
        if (present != null) {
            readings.add(new Reading(seconds(now), present));
        }
        readings.sort(Comparator.comparingDouble(Reading::at));
        return new Chart(
                "Balance over time, with " + Words.count(marks.size(), "rearrangement") + " marked",
                null,
                readings.stream().map(Reading::at).toList(),
                List.of(Chart.line("Balance", readings, Reading::balance)),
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

    static Chart balanceBySlots(List<SparePoint> curve, int chosen) {
        return new Chart(
                "The balance that each number of slots buys",
                "Slots",
                curve.stream().map(SparePoint::slots).toList(),
                List.of(Chart.line("Balance", curve, SparePoint::balance)),
                List.of(new Chart.Mark(chosen, "this plan")));
    }

    private static double seconds(Instant time) {
        return time.toEpochMilli() / 1000.0;
    }
}

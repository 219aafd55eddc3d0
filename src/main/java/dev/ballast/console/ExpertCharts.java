package dev.ballast.console;

import dev.ballast.experts.offline.PlanReport;
import dev.ballast.experts.offline.Sizing;
import dev.ballast.experts.planner.CurvePoint;
import dev.ballast.experts.rules.rearrangement.RearrangementState;
import dev.ballast.experts.rules.trial.Estimate;
import dev.ballast.experts.trial.TrialView;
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

    private record Reading(double at, boolean predicted, double balance) {}

    /** The balance at each trigger and now, beside what each rearrangement predicted as it went live. */
    static Chart balanceOverTime(List<RearrangementView> history, @Nullable Double present, Instant now) {
        List<Reading> readings = new ArrayList<>();
        List<Chart.Mark> marks = new ArrayList<>();
        for (RearrangementView change : history) {
            // Without loads, a balance of 1 is only a convention.
            if (change.balanceBefore() == 1) {
                continue;
            }
            readings.add(new Reading(seconds(change.transitions().get(0).at()), false, change.balanceBefore()));
            change.transitions().stream()
                    .filter(step -> step.state() == RearrangementState.SWITCHING)
                    .forEach(commit -> {
                        // The old placement serves until the commit, so the line must not step before it.
                        readings.add(new Reading(seconds(commit.at()), false, change.balanceBefore()));
                        readings.add(new Reading(seconds(commit.at()) + 0.001, true, change.balanceAfter()));
                        marks.add(new Chart.Mark(seconds(commit.at()), "#" + change.id()));
                    });
        }
        if (present != null) {
            readings.add(new Reading(seconds(now), false, present));
        }
        readings.sort(Comparator.comparingDouble(Reading::at));
        return new Chart(
                "Balance over time, with " + Words.count(marks.size(), "rearrangement") + " marked",
                null,
                readings.stream().map(Reading::at).toList(),
                List.of(
                        Chart.series(
                                "On reported loads",
                                Chart.Style.STEPS,
                                readings,
                                each -> each.predicted() ? null : each.balance()),
                        Chart.series(
                                "Predicted",
                                Chart.Style.DOTS,
                                readings,
                                each -> each.predicted() ? each.balance() : null)),
                marks);
    }

    /** The speed-up and its interval in percent, as the comparisons came in. */
    static Chart trial(@Nullable TrialView trial) {
        List<Estimate> points = trial == null ? List.of() : trial.history();
        return new Chart(
                "The measured speed-up and its 99% interval, by the number of comparisons",
                "Comparisons",
                points.stream().map(Estimate::comparisons).toList(),
                List.of(
                        Chart.line("Faster by, %", points, point -> percentAbove(point.speedup())),
                        Chart.series("At most", Chart.Style.BOUND, points, point -> percentAbove(point.high())),
                        Chart.series("At least", Chart.Style.BOUND, points, point -> percentAbove(point.low())),
                        Chart.series("No change", Chart.Style.LEVEL, points, point -> 0)),
                List.of());
    }

    private static @Nullable Double percentAbove(@Nullable Double speedup) {
        return speedup == null ? null : Double.valueOf((double) Math.round(10_000 * (speedup - 1)) / 100);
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

    /** Time against slots, or balance where the costs are not known. */
    static Chart bySlots(PlanReport report) {
        List<Sizing> rows = report.sizing();
        Integer best = report.recommendedSlots();
        List<Chart.Mark> marks = new ArrayList<>(List.of(new Chart.Mark(report.slots(), "this plan")));
        if (best != null && best != report.slots()) {
            marks.add(new Chart.Mark(best, "advised"));
        }
        Chart.Series bought = report.time() == null
                ? Chart.line("Balance", rows, Sizing::balance)
                : Chart.line("Predicted time of a layer's step, µs", rows, Sizing::time);
        return new Chart(
                bought.label() + ", by the number of slots",
                "Slots",
                rows.stream().map(Sizing::slots).toList(),
                List.of(bought),
                marks);
    }

    private static double seconds(Instant time) {
        return time.toEpochMilli() / 1000.0;
    }
}

package dev.ballast.roster.rules.progress;

import static java.util.Objects.requireNonNullElse;

import java.time.Duration;
import java.time.Instant;

/**
 * The span of one generation's progress reports.
 *
 * @param lastAt when a step last advanced
 * @param slowedSeconds the part of the span that went to waiting for stragglers
 * @param stepSeconds what a step has lately taken; 0 until that is known
 * @param wentBack whether a program's step fell, as when it counts each epoch or stage from 0
 */
public record Training(
        long generation,
        Instant firstAt,
        long firstStep,
        Instant lastAt,
        long lastStep,
        double slowedSeconds,
        double stepSeconds,
        StepSource source,
        boolean wentBack) {
    /** The weight of the latest steps in {@link #stepSeconds}. */
    private static final double SMOOTHING = 0.3;

    /** Earlier releases stored no source. */
    public Training {
        source = requireNonNullElse(source, StepSource.REPORTED);
    }

    static Training first(ProgressReport report) {
        Instant at = report.steppedAt();
        return new Training(report.generation(), at, report.step(), at, report.step(), 0, 0, report.source(), false);
    }

    /** Whether its steps can be compared with those of other generations. */
    public boolean comparable() {
        return source != StepSource.COUNTED && !wentBack;
    }

    /** With a member's first report. The job is only as far as its last member, so one that is behind moves the start. */
    Training joinedBy(ProgressReport report) {
        if (report.step() >= firstStep || report.source().inferred() != source.inferred()) {
            return advanced(report, false, true);
        }
        Instant at = later(firstAt, report.steppedAt());
        return new Training(
                generation,
                at,
                report.step(),
                later(lastAt, at),
                lastStep,
                slowedSeconds,
                stepSeconds,
                source,
                wentBack);
    }

    /** {@code interrupted} says that the time since the last step is no measure of a step. */
    Training advanced(ProgressReport report, boolean fell, boolean interrupted) {
        if (report.source().inferred() && !source.inferred()) {
            return this;
        }
        Instant at = later(lastAt, report.steppedAt());
        long step = report.step();
        if (source.inferred() && !report.source().inferred()) {
            // The program has begun to report by itself, and has numbers of its own.
            return new Training(generation, firstAt, step, at, step, slowedSeconds, 0, report.source(), false);
        }
        double pace = stepSeconds;
        if (step > lastStep && !interrupted) {
            double latest = Duration.between(lastAt, at).toMillis() / 1e3 / (step - lastStep);
            pace = pace == 0 ? latest : pace + SMOOTHING * (latest - pace);
        }
        return new Training(
                generation,
                firstAt,
                firstStep,
                at,
                Math.max(lastStep, step),
                slowedSeconds,
                pace,
                source,
                wentBack || fell);
    }

    Training slowedBy(double seconds) {
        return new Training(
                generation,
                firstAt,
                firstStep,
                lastAt,
                lastStep,
                slowedSeconds + seconds,
                stepSeconds,
                source,
                wentBack);
    }

    private static Instant later(Instant one, Instant other) {
        return one.isAfter(other) ? one : other;
    }
}

package dev.ballast.roster.rules.supervision;

import dev.ballast.platform.Words;
import dev.ballast.roster.rules.progress.Training;
import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * Whether a run is still worth restarting.
 *
 * @param bestStep the furthest that it has come
 * @param failures the crashes and hangs since it came there. A lost or pre-empted node says nothing about the program
 * @param verdict why the run was given up, once it is
 */
public record Retries(
        @Nullable Long bestStep, int failures, @Nullable String verdict) {
    static final Retries NONE = new Retries(null, 0, null);

    /** Where steps cannot be compared, a generation that works for this long counts as progress. */
    private static final Duration LONG_ENOUGH = Duration.ofMinutes(5);

    /** {@code reports} says whether an earlier generation of the run reported steps. */
    Retries after(Instant formedAt, @Nullable Training training, Ending ending, boolean reports) {
        Long best = bestStep;
        boolean progressed;
        if (training == null) {
            progressed = !reports && !ending.at().isBefore(formedAt.plus(LONG_ENOUGH));
        } else if (training.comparable()) {
            progressed = best == null || training.lastStep() > best;
            best = progressed ? (Long) training.lastStep() : best;
        } else {
            progressed = !training.lastAt().isBefore(training.firstAt().plus(LONG_ENOUGH));
            best = null;
        }
        boolean failed = ending.cause() == Cause.CRASH || ending.cause() == Cause.HANG;
        return new Retries(best, (progressed ? 0 : failures) + (failed ? 1 : 0), verdict);
    }

    /** With a verdict, if more restarts than {@code limit} have come to nothing. A limit of 0 is none. */
    Retries judged(int limit, String lastFailure) {
        return limit == 0 || failures <= limit
                ? this
                : givenUp(Words.count(failures - 1L, "restart") + " made no progress"
                        + (bestStep == null ? "" : " past step " + bestStep) + "; last, " + lastFailure);
    }

    Retries givenUp(String why) {
        return verdict == null ? new Retries(bestStep, failures, why) : this;
    }
}

package dev.ballast.roster.rules.supervision;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.roster.rules.progress.StepSource;
import dev.ballast.roster.rules.progress.Training;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * Where the time of one generation went, from the end of the one before.
 *
 * @param restartSeconds the wait, the start and the steps that were done again, which are charged to what ended that one
 * @param resumedAt when that was over
 * @param tailSeconds the time after the last step, which is charged to what ended this one
 * @param stoppedAt when that began
 */
record TimeSpent(Goodput goodput, double restartSeconds, Instant resumedAt, double tailSeconds, Instant stoppedAt) {
    /** {@code incidents} are charged up to the ending. */
    static TimeSpent of(
            Instant formedAt,
            @Nullable Ending previous,
            @Nullable Training training,
            Ending ending,
            OpenIncidents incidents) {
        Cause restart = previous == null ? Cause.STARTUP : requireNonNullElse(previous.cause(), Cause.REGROUP);
        double waited = previous == null ? 0 : Goodput.seconds(previous.at(), formedAt);
        Long reached = previous == null ? null : previous.lastStep();
        Goodput stalls = new Goodput(0, incidents.stalledSeconds(), 0);
        double stalled = stalls.allLost();
        if (training == null) {
            double ran = Math.max(0, Goodput.seconds(formedAt, ending.at()) - stalled);
            // Only a run that has reported steps is known to be starting when it reports none.
            return reached == null
                    ? new TimeSpent(stalls.lose(restart, waited).unmeasured(ran), waited, formedAt, 0, ending.at())
                    : new TimeSpent(stalls.lose(restart, waited + ran), waited + ran, ending.at(), 0, ending.at());
        }
        Instant stoppedAt =
                training.lastAt().isAfter(incidents.chargedUntil()) ? training.lastAt() : incidents.chargedUntil();
        double stepping =
                Math.max(0, Goodput.seconds(training.firstAt(), stoppedAt) - (stalled - incidents.earlySeconds()));
        double slowed = Math.min(stepping, training.slowedSeconds());
        long steps = training.lastStep() - training.firstStep();
        double stepSeconds = steps <= 0 ? 0 : (stepping - slowed) / steps;
        double repeated = reached == null || !training.comparable()
                ? 0
                : stepSeconds * Math.min(steps, Math.max(0, reached - training.firstStep()));
        // Steps that are only counted do not show where the program resumed, so any that it had done may be repeats.
        double perhapsRepeated = reached != null && restart.isFailure() && training.source() == StepSource.COUNTED
                ? stepSeconds * Math.min(steps, reached)
                : 0;
        double restarting = waited
                + Math.max(0, Goodput.seconds(formedAt, training.firstAt()) - incidents.earlySeconds())
                + repeated;
        Goodput stepped = stalls.train(stepping - slowed - repeated - perhapsRepeated)
                .unmeasured(perhapsRepeated)
                .lose(restart, restarting)
                .lose(Cause.STRAGGLER, slowed);
        Instant resumedAt = training.firstAt().plusMillis(Math.round(repeated * 1e3));
        double tail = Goodput.seconds(stoppedAt, ending.at());
        if (ending.cause() != null) {
            return new TimeSpent(stepped.lose(ending.cause(), tail), restarting, resumedAt, tail, stoppedAt);
        }
        // The last report began a step. Nothing says what came after that.
        double lastStep = Math.min(tail, training.stepSeconds());
        return new TimeSpent(stepped.train(lastStep).unmeasured(tail - lastStep), restarting, resumedAt, 0, stoppedAt);
    }
}

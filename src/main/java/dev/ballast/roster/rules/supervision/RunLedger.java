package dev.ballast.roster.rules.supervision;

import static java.util.Objects.requireNonNull;

import dev.ballast.roster.rules.Decision;
import dev.ballast.roster.rules.generations.Generation;
import dev.ballast.roster.rules.members.Health;
import dev.ballast.roster.rules.progress.Alarms;
import dev.ballast.roster.rules.progress.Training;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.LongFunction;
import org.jspecify.annotations.Nullable;

/** Keeps a {@link Run} through one transaction: who is to blame, where the time went, and how it ended. */
public final class RunLedger {
    private final LongFunction<@Nullable Training> trainings;
    private final List<Decision> decisions;
    private final Instant now;
    private final List<Map.Entry<Generation, GenerationSummary>> history = new ArrayList<>();
    private @Nullable Instant startedAt;
    private @Nullable Outcome outcome;
    private @Nullable Ending previous;
    private @Nullable Ending ending;
    private @Nullable Failure suspect;
    private @Nullable Failure failure;
    private Goodput booked;
    private List<Instant> failures;
    private Alarms alarms;
    private long lastFullRestart;

    public RunLedger(Run run, LongFunction<@Nullable Training> trainings, List<Decision> decisions, Instant now) {
        this.trainings = trainings;
        this.decisions = decisions;
        this.now = now;
        startedAt = run.startedAt();
        outcome = run.outcome();
        previous = run.previous();
        ending = run.ending();
        suspect = run.suspect();
        failure = run.failure();
        booked = run.booked();
        failures = run.failures();
        alarms = run.alarms();
        lastFullRestart = run.lastFullRestart();
    }

    public Run run() {
        return new Run(
                startedAt, outcome, previous, ending, suspect, failure, booked, failures, alarms, lastFullRestart);
    }

    public List<Map.Entry<Generation, GenerationSummary>> history() {
        return history;
    }

    /** Makes way for another run. The last failure stays in view until that one starts. */
    public void reset() {
        startedAt = null;
        outcome = null;
        ending = null;
        booked = Goodput.NONE;
    }

    public void formed(Generation generation) {
        if (startedAt == null) {
            startedAt = now;
            failure = null;
            lastFullRestart = generation.number();
        }
        previous = ending;
        ending = null;
    }

    public void restartAllAfter(Generation generation) {
        lastFullRestart = generation.number() + 1;
    }

    public void raise(Alarms latest) {
        alarms = latest;
    }

    public void suspect(Failure candidate) {
        if (suspect == null || candidate.explains(suspect)) {
            suspect = candidate;
        }
    }

    /** A member that leaves breaks its peers' connections, and word of that may come first. */
    public void excuseBy(String leaver, Generation generation) {
        if (suspect != null && suspect.followsPeer() && !suspect.member().equals(leaver)) {
            suspect = null;
            if (ending != null) {
                ending = new Ending(ending.at(), Cause.REGROUP, leaver + " left", null);
                book(generation);
            }
        }
    }

    /** With a suspect, the cause stays open until {@link #blame}. */
    public void ended(Generation generation, @Nullable Cause cause, String reason) {
        ending = new Ending(now, cause, reason, null);
        alarms = Alarms.NONE;
        if (suspect == null) {
            book(generation);
        }
    }

    public void endedWithRun(Generation generation, Outcome how) {
        switch (how) {
            case SUCCEEDED -> ended(generation, null, "it finished");
            case CANCELLED -> ended(generation, Cause.REGROUP, "the run was cancelled");
            case FAILED -> {
                Failure latest = requireNonNull(run().latestFailure());
                ended(generation, latest.cause(), latest.describe());
            }
        }
    }

    /** Makes the suspect's failure final, and returns it. */
    public Failure blame(Generation generation) {
        Failure found = requireNonNull(suspect);
        if (ending != null) {
            ending = new Ending(ending.at(), found.cause(), found.describe(), null);
            book(generation);
        }
        suspect = null;
        failure = found;
        failures = Health.withFailure(failures, now);
        return found;
    }

    public void finish(Outcome how) {
        if (startedAt == null) {
            failure = null;
        }
        if (ending != null) {
            booked = booked.waiting(ending, now);
        }
        outcome = how;
    }

    private void book(Generation generation) {
        Ending last = requireNonNull(ending);
        Training training = trainings.apply(generation.number());
        Long earlier = previous == null ? null : previous.lastStep();
        ending = new Ending(
                last.at(), last.cause(), last.reason(), training == null ? earlier : (Long) training.lastStep());
        GenerationSummary summary = run().summary(generation, training, now);
        booked = booked.plus(summary.goodput());
        history.add(Map.entry(generation, summary));
        if (last.cause() != null) {
            decisions.add(
                    new Decision("GENERATION_ENDED", "Generation " + generation.number() + " ended: " + last.reason()));
        }
    }
}

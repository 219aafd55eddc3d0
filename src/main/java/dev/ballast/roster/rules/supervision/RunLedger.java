package dev.ballast.roster.rules.supervision;

import static java.util.Objects.requireNonNull;

import dev.ballast.roster.rules.Decision;
import dev.ballast.roster.rules.RosterData;
import dev.ballast.roster.rules.generations.Generation;
import dev.ballast.roster.rules.members.Health;
import dev.ballast.roster.rules.progress.Alarms;
import dev.ballast.roster.rules.progress.Progress;
import dev.ballast.roster.rules.progress.StepSource;
import dev.ballast.roster.rules.progress.Training;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.LongFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Keeps a {@link Run} through one transaction: who is to blame, where the time went, and how it ended. */
public final class RunLedger {
    private final LongFunction<Progress> reports;
    private final Map<Long, Progress> reportsRead = new HashMap<>();
    private final IncidentLog incidents;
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
    private @Nullable StepSource source;
    private Retries retries;

    public RunLedger(Run run, LongFunction<Progress> reports, List<Decision> decisions, Instant now) {
        this.reports = reports;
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
        source = run.source();
        retries = run.retries();
        incidents = new IncidentLog(run.incidents());
    }

    public Run run() {
        return new Run(
                startedAt,
                outcome,
                previous,
                ending,
                suspect,
                failure,
                booked,
                failures,
                alarms,
                lastFullRestart,
                source,
                retries,
                incidents.stored());
    }

    public List<Map.Entry<Generation, GenerationSummary>> history() {
        return history;
    }

    public List<Incident> closedIncidents() {
        return incidents.closed();
    }

    Progress progress(Generation generation) {
        return reportsRead.computeIfAbsent(generation.number(), reports::apply);
    }

    /** Makes way for another run. The last failure stays in view until that one starts. */
    public void reset() {
        startedAt = null;
        outcome = null;
        ending = null;
        booked = Goodput.NONE;
        source = null;
        retries = Retries.NONE;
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

    public void raise(Alarms latest, RosterData roster) {
        decisions.addAll(latest.newsSince(alarms));
        alarms = latest;
        incidents.follow(latest, progress(roster.generation()), roster, now);
    }

    /** For a program that has failed in a generation that goes on. */
    void failedAlone(Failure own, Generation generation, boolean restarts) {
        alarms = alarms.without(own.member());
        if (restarts) {
            incidents.restartsAlone(own, generation, progress(generation));
        }
    }

    public void showStacks(String member, String stacks) {
        incidents.showStacks(member, stacks);
    }

    void record(Failure found, Generation generation, String reason) {
        incidents.record(found, generation, reason);
    }

    void giveUp(String why) {
        retries = retries.givenUp(why);
    }

    /** Whether the run is to fail, now that no generation is being looked into. */
    public boolean isGivenUp(int restartsWithoutProgress) {
        if (!run().underWay()) {
            return false;
        }
        if (ending != null && ending.byFailure()) {
            retries = retries.judged(restartsWithoutProgress, ending.reason());
        }
        return retries.verdict() != null;
    }

    public void suspect(Failure candidate) {
        if (suspect == null || candidate.explains(suspect)) {
            suspect = candidate;
        } else if (candidate.repeats(suspect)) {
            suspect =
                    suspect.among(Stream.of(List.of(suspect.member()), suspect.suspects(), List.of(candidate.member()))
                            .flatMap(List::stream)
                            .toList());
        }
    }

    /** A member that leaves breaks its peers' connections, and word of that may come first. */
    public void excuseBy(String leaver, Cause cause, String reason, Generation generation) {
        if (suspect != null && suspect.followsPeer() && !suspect.member().equals(leaver)) {
            suspect = null;
            if (ending != null) {
                ending = new Ending(ending.at(), cause, reason, null, leaver);
                book(generation);
            }
        }
    }

    /** With a suspect, the cause stays open until {@link #blame}. */
    public void ended(Generation generation, @Nullable Cause cause, String reason, @Nullable String member) {
        ending = new Ending(now, cause, reason, null, member);
        if (suspect == null) {
            book(generation);
        }
    }

    public void endedWithRun(Generation generation, Outcome how) {
        switch (how) {
            case SUCCEEDED -> ended(generation, null, "it finished", null);
            case CANCELLED -> ended(generation, Cause.REGROUP, "the run was cancelled", null);
            case FAILED -> {
                Failure latest = requireNonNull(run().latestFailure());
                ended(generation, latest.cause(), latest.describe(), latest.member());
            }
        }
    }

    /** Makes the suspect's failure final, and returns it. */
    public Failure blame(Generation generation) {
        Failure found = requireNonNull(suspect);
        if (ending != null) {
            ending = new Ending(ending.at(), found.cause(), found.describe(), null, found.member());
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
            incidents.endRestart(Goodput.seconds(ending.at(), now), now);
        }
        outcome = how;
    }

    private void book(Generation generation) {
        Ending last = requireNonNull(ending);
        Training training = progress(generation).training();
        Long earlier = previous == null ? null : previous.lastStep();
        Long reached = training == null || (earlier != null && training.comparable() && earlier > training.lastStep())
                ? earlier
                : (Long) training.lastStep();
        ending = new Ending(last.at(), last.cause(), last.reason(), reached, last.member());
        GenerationSummary summary = run().summary(generation, training, now);
        booked = booked.plus(summary.goodput());
        TimeSpent spent = run().spent(generation.formedAt(), training, now);
        incidents.charge(training, ending.at());
        incidents.endGeneration(generation, ending, summary.failure(), spent);
        retries = retries.after(generation.formedAt(), training, ending, source != null);
        source = training == null ? source : training.source();
        alarms = Alarms.NONE;
        history.add(Map.entry(generation, summary));
        if (last.cause() != null) {
            decisions.add(
                    new Decision("GENERATION_ENDED", "Generation " + generation.number() + " ended: " + last.reason()));
        }
    }
}

package dev.ballast.roster.rules.supervision;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.ballast.roster.rules.RosterState;
import dev.ballast.roster.rules.generations.Generation;
import dev.ballast.roster.rules.members.Health;
import dev.ballast.roster.rules.members.Role;
import dev.ballast.roster.rules.progress.Alarms;
import dev.ballast.roster.rules.progress.StepSource;
import dev.ballast.roster.rules.progress.Training;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The generations from a first one to an outcome.
 *
 * @param startedAt null until the first has formed
 * @param previous how the generation before the latest ended
 * @param ending how the latest ended. It is provisional while there is a {@code suspect}
 * @param suspect the best explanation so far of the failures that a roll call is looking into
 * @param failure the latest that was found to be a member's own
 * @param booked the time of the generations whose ending is final
 * @param failures the times of the job's recent failures, those of earlier runs included
 * @param lastFullRestart the latest generation that needs every program to start anew, which may be the coming one
 * @param source of the steps in the latest ended generation that had any; null if none had
 */
public record Run(
        @Nullable Instant startedAt,
        @Nullable Outcome outcome,
        @Nullable Ending previous,
        @Nullable Ending ending,
        @Nullable Failure suspect,
        @Nullable Failure failure,
        Goodput booked,
        List<Instant> failures,
        Alarms alarms,
        long lastFullRestart,
        @Nullable StepSource source,
        Retries retries,
        OpenIncidents incidents) {
    public static final Run NONE = startedAt(null);

    /** Earlier releases stored neither retries nor incidents. */
    public Run {
        retries = requireNonNullElse(retries, Retries.NONE);
        incidents = requireNonNullElse(incidents, OpenIncidents.NONE);
    }

    /** For a roster that was stored before runs were. */
    public static Run assumed(RosterState state, Instant since) {
        return state.hasGeneration() ? startedAt(since) : NONE;
    }

    private static Run startedAt(@Nullable Instant start) {
        return new Run(
                start,
                null,
                null,
                null,
                null,
                null,
                Goodput.NONE,
                List.of(),
                Alarms.NONE,
                0,
                null,
                Retries.NONE,
                OpenIncidents.NONE);
    }

    public boolean underWay() {
        return startedAt != null && outcome == null;
    }

    /** Whether the latest generation has yet to go into the history. */
    public boolean unbooked() {
        return underWay() && (ending == null || suspect != null);
    }

    public @Nullable Failure latestFailure() {
        return suspect != null ? suspect : failure;
    }

    /** For a run whose outcome is FAILED. */
    public String whyFailed() {
        return retries.verdict() != null
                ? retries.verdict()
                : requireNonNull(failure).describe();
    }

    public long recentFailures(Instant now) {
        return Health.recent(failures, now).count();
    }

    /** Null before the run has started. {@code training} is that of the latest generation. */
    public @Nullable Goodput goodput(Instant formedAt, @Nullable Training training, Instant now) {
        if (!underWay()) {
            return startedAt == null ? null : booked;
        }
        Goodput sum = unbooked() ? booked.plus(spent(formedAt, training, now).goodput()) : booked;
        return ending == null ? sum : sum.waiting(ending, now);
    }

    public GenerationSummary summary(Generation generation, @Nullable Training training, Instant now) {
        return new GenerationSummary(
                generation.number(),
                generation.formedAt(),
                generation.of(Role.WORKER).size(),
                ending,
                ending != null && ending.byFailure() ? latestFailure() : null,
                spent(generation.formedAt(), training, now).goodput());
    }

    /** The incidents that are not yet in the history, with what they have cost so far. */
    public List<Incident> openIncidents(Instant formedAt, @Nullable Training training, Instant now) {
        List<Incident> open = new ArrayList<>(charged(training, now).within());
        Incident restart = incidents.restart();
        if (restart != null && unbooked()) {
            TimeSpent spent = spent(formedAt, training, now);
            Incident paid = restart.costing(spent.restartSeconds());
            boolean over = training != null
                    && (restart.step() == null || !training.comparable() || training.lastStep() >= restart.step());
            open.add(over ? paid.ended(spent.resumedAt()) : paid);
        } else if (restart != null && ending != null) {
            open.add(restart.costing(Goodput.seconds(ending.at(), now)));
        }
        return open;
    }

    /** Of the latest generation, up to its ending or else to now. */
    TimeSpent spent(Instant formedAt, @Nullable Training training, Instant now) {
        Ending last = requireNonNullElse(ending, new Ending(now, null, "", null, null));
        return TimeSpent.of(formedAt, previous, training, last, charged(training, now));
    }

    private OpenIncidents charged(@Nullable Training training, Instant now) {
        IncidentLog log = new IncidentLog(incidents);
        log.charge(training, ending == null ? now : ending.at());
        return log.stored();
    }
}

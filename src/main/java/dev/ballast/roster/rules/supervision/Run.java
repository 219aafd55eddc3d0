package dev.ballast.roster.rules.supervision;

import dev.ballast.roster.rules.RosterState;
import dev.ballast.roster.rules.generations.Generation;
import dev.ballast.roster.rules.members.Health;
import dev.ballast.roster.rules.members.Role;
import dev.ballast.roster.rules.progress.Alarms;
import dev.ballast.roster.rules.progress.Training;
import java.time.Instant;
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
        long lastFullRestart) {

    public static final Run NONE = new Run(null, null, null, null, null, null, Goodput.NONE, List.of(), Alarms.NONE, 0);

    /** For a roster that was stored before runs were. */
    public static Run assumed(RosterState state, Instant since) {
        return state.hasGeneration()
                ? new Run(since, null, null, null, null, null, Goodput.NONE, List.of(), Alarms.NONE, 0)
                : NONE;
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

    public long recentFailures(Instant now) {
        return Health.recent(failures, now).count();
    }

    /** Null before the run has started. {@code training} is that of the latest generation. */
    public @Nullable Goodput goodput(Instant formedAt, @Nullable Training training, Instant now) {
        if (!underWay()) {
            return startedAt == null ? null : booked;
        }
        Goodput sum = unbooked() ? booked.plus(latest(formedAt, training, now)) : booked;
        return ending == null ? sum : sum.waiting(ending, now);
    }

    public GenerationSummary summary(Generation generation, @Nullable Training training, Instant now) {
        return new GenerationSummary(
                generation.number(),
                generation.formedAt(),
                generation.of(Role.WORKER).size(),
                ending,
                ending != null && ending.byFailure() ? latestFailure() : null,
                latest(generation.formedAt(), training, now));
    }

    private Goodput latest(Instant formedAt, @Nullable Training training, Instant now) {
        Ending soFar = new Ending(now, alarms.hung().isEmpty() ? null : Cause.HANG, "", null);
        return Goodput.of(formedAt, previous, training, ending == null ? soFar : ending);
    }
}

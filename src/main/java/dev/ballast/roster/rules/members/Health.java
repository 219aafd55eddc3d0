package dev.ballast.roster.rules.members;

import dev.ballast.roster.rules.supervision.FailureReport;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * How a member has fared.
 *
 * @param confirms whether it takes part in roll calls
 * @param unconfirmed whether a roll call waits for it
 * @param exit how its program last ended
 * @param failures the times of those that were found to be its own, newest first
 * @param unchecked whether it has to test its node before it gets a place
 * @param preempted whether its launcher has been told to go
 * @param draining how far it has come in a drain; null once its program has stopped
 */
public record Health(
        boolean confirms,
        boolean unconfirmed,
        @Nullable Exit exit,
        List<Instant> failures,
        boolean unchecked,
        boolean preempted,
        @Nullable Draining draining) {
    static final Health NEW = new Health(false, false, null, List.of(), false, false, null);

    /** What a drain still needs of a member. */
    public enum Draining {
        TO_ANSWER,
        TO_STOP
    }

    /** A failure counts against a member, a host or a job for this long. */
    static final Duration MEMORY = Duration.ofHours(1);

    private static final int FAILURES_KEPT = 100;

    /** The last two are those of its {@link FailureReport}. */
    public record Exit(
            @Nullable Integer status,
            Instant at,
            @Nullable Long sequence,
            @Nullable Integer maxFailures) {}

    public static List<Instant> withFailure(List<Instant> earlier, Instant now) {
        return Stream.concat(Stream.of(now), recent(earlier, now))
                .limit(FAILURES_KEPT)
                .toList();
    }

    public static Stream<Instant> recent(List<Instant> failures, Instant now) {
        return failures.stream().filter(at -> at.plus(MEMORY).isAfter(now));
    }

    public Health awaited(boolean awaited) {
        return new Health(confirms, awaited, exit, failures, unchecked, preempted, draining);
    }

    public Health exited(Exit latest) {
        return new Health(confirms, false, latest, failures, unchecked, preempted, draining);
    }

    public Health charged(Instant now) {
        return new Health(confirms, unconfirmed, exit, withFailure(failures, now), unchecked, preempted, draining);
    }

    public Health checkDue(boolean due) {
        return new Health(confirms, unconfirmed, exit, failures, due, preempted, draining);
    }

    public Health toldToGo() {
        return new Health(confirms, unconfirmed, exit, failures, unchecked, true, draining);
    }

    public Health inDrain(@Nullable Draining stage) {
        return new Health(confirms, unconfirmed, exit, failures, unchecked, preempted, stage);
    }
}

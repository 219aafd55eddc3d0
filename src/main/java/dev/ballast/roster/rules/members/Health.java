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
 */
public record Health(
        boolean confirms, boolean unconfirmed, @Nullable Exit exit, List<Instant> failures) {
    static final Health NEW = new Health(false, false, null, List.of());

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
        return new Health(confirms, awaited, exit, failures);
    }

    public Health exited(Exit latest) {
        return new Health(confirms, false, latest, failures);
    }

    public Health charged(Instant now) {
        return new Health(confirms, unconfirmed, exit, withFailure(failures, now));
    }
}

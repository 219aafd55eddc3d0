package dev.ballast.roster.rules.supervision;

import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * How a generation ended.
 *
 * @param cause null if it ran to its end
 * @param lastStep the furthest that the run had come
 * @param member the one that brought it about, if one did
 */
public record Ending(
        Instant at,
        @Nullable Cause cause,
        String reason,
        @Nullable Long lastStep,
        @Nullable String member) {
    public boolean byFailure() {
        return cause != null && cause.isFailure();
    }
}

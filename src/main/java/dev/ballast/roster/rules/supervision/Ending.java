package dev.ballast.roster.rules.supervision;

import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * How a generation ended.
 *
 * @param cause null if it ran to its end
 * @param lastStep the last that was reported in it or, failing that, before it
 */
public record Ending(
        Instant at,
        @Nullable Cause cause,
        String reason,
        @Nullable Long lastStep) {
    public boolean byFailure() {
        return cause != null && cause.isFailure();
    }
}

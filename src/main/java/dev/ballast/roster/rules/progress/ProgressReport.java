package dev.ballast.roster.rules.progress;

import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * What one heartbeat said of its program.
 *
 * @param steppedAt when the program came to this step
 * @param busySeconds its own compute so far, without its waits for others
 * @param waiting whether it is waiting for others now
 * @param starting whether it has started a new process, which has yet to pass its first step
 * @param allowance how long what it is doing now may take, such as a checkpoint; or zero
 */
public record ProgressReport(
        long generation,
        long step,
        StepSource source,
        Instant steppedAt,
        @Nullable Double busySeconds,
        boolean waiting,
        boolean starting,
        Duration allowance,
        Instant at) {}

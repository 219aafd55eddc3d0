package dev.ballast.federation.web;

import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** What a client is to do next. */
@Schema(name = "ClientStrategy")
public record Strategy(
        NextState nextState,

        @Schema(description = "With JOIN, the round to report. Otherwise the latest, or 0 before the first")
        int round,

        @Schema(description = "Mini-batches to train on; 0 unless JOIN")
        int iterationNum,

        @Schema(description = "The address of the model to start from or, with FINISH, of the last one") @Nullable
        String model,

        @Schema(description = "With JOIN: when the round closes at the latest. Null if paused or asynchronous")
        @Nullable
        Instant deadline,

        @Nullable Duration timeLeft,
        @Nullable Duration retryAfter,
        Duration heartbeatInterval,

        @Schema(description = "With FINISH: why the job ended") @Nullable
        String reason,

        @Schema(description = "With FINISH: whether the job failed")
        boolean failed) {

    /** Paddle's three words. */
    public enum NextState {
        JOIN,
        WAIT,
        FINISH
    }
}

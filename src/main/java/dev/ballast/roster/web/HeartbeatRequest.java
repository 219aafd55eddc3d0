package dev.ballast.roster.web;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.platform.Refusal;
import dev.ballast.roster.rules.members.MemberState;
import dev.ballast.roster.rules.members.Notice;
import dev.ballast.roster.rules.progress.ProgressReport;
import io.swagger.v3.oas.annotations.media.Schema;
import jakarta.validation.constraints.Size;
import java.time.Duration;
import java.time.Instant;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

@Schema(name = "MemberHeartbeatRequest")
record HeartbeatRequest(
        @Size(max = 128) @Nullable String incarnation,

        @Schema(description = "For `wait`: the state in the last reply") @Nullable
        MemberState state,

        @Schema(description = "The generation in the last reply. Progress from any other is ignored") @Nullable
        Long generation,

        @Schema(description = "The notice in the last reply. Sending CONFIRM back answers a roll call") @Nullable
        Notice notice,

        @Schema(description = "The program's step", minimum = "0") @Nullable
        Long step,

        @Schema(description = "Its own compute so far, without its waits for others", minimum = "0") @Nullable
        Double busySeconds,

        @Schema(description = "Whether it is waiting for other members now") @Nullable
        Boolean waiting,

        @Schema(description = "How long what it is doing now may take, such as a checkpoint") @Nullable
        Duration allowance) {

    static final HeartbeatRequest EMPTY = new HeartbeatRequest(null, null, null, null, null, null, null, null);

    private static final double MOST_SECONDS = 1e12;

    boolean isNews(HeartbeatView standing) {
        return standing.state() != state
                || !Objects.equals(standing.generation(), generation)
                || (notice != null && notice != standing.notice());
    }

    @Nullable
    ProgressReport progress(long latestGeneration, Instant now) {
        if (step == null) {
            if (busySeconds != null || waiting != null || allowance != null) {
                throw Refusal.invalid("step is missing; busySeconds, waiting and allowance go with it");
            }
            return null;
        }
        if (step < 0) {
            throw Refusal.invalid("step is %d; give 0 or more", step);
        }
        if (busySeconds != null && !(busySeconds >= 0 && busySeconds <= MOST_SECONDS)) {
            throw Refusal.invalid("busySeconds is %s; give the seconds since the program started", busySeconds);
        }
        return new ProgressReport(
                requireNonNullElse(generation, latestGeneration),
                step,
                busySeconds,
                requireNonNullElse(waiting, false),
                requireNonNullElse(allowance, Duration.ZERO),
                now);
    }
}

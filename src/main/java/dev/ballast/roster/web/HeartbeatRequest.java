package dev.ballast.roster.web;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.platform.Refusal;
import dev.ballast.roster.rules.generations.Generation;
import dev.ballast.roster.rules.members.MemberState;
import dev.ballast.roster.rules.members.Notice;
import dev.ballast.roster.rules.progress.ProgressReport;
import dev.ballast.roster.rules.progress.StepSource;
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
        Duration allowance,

        @Schema(description = "How long ago the program came to this step") @Nullable
        Duration stepAge,

        @Schema(description = "REPORTED by default") @Nullable
        StepSource source,

        @Schema(description = "Whether the program has begun anew within its generation, and has yet to pass a step")
        @Nullable
        Boolean starting) {
    static final HeartbeatRequest EMPTY =
            new HeartbeatRequest(null, null, null, null, null, null, null, null, null, null, null);

    private static final double MOST_SECONDS = 1e12;

    boolean isNews(HeartbeatView standing) {
        return standing.state() != state
                || !Objects.equals(standing.generation(), generation)
                || (notice != null && notice != standing.notice());
    }

    @Nullable
    ProgressReport progress(Generation latest, Instant now) {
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
        Duration running = Duration.between(latest.formedAt(), now);
        Duration age = requireNonNullElse(stepAge, Duration.ZERO);
        return new ProgressReport(
                requireNonNullElse(generation, latest.number()),
                step,
                requireNonNullElse(source, StepSource.REPORTED),
                // A program that runs on from an earlier generation may have come to its step before this one formed.
                now.minus(age.compareTo(running) < 0 ? age : running),
                busySeconds,
                requireNonNullElse(waiting, false),
                requireNonNullElse(starting, false),
                requireNonNullElse(allowance, Duration.ZERO),
                now);
    }
}

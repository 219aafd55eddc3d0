package dev.ballast.federation.rules;

import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** A round. Its chosen clients are training, counted, dropped or late. In an asynchronous job, those counted may have been chosen earlier. */
public record RoundView(
        int number,
        RoundState state,

        @Schema(description = "Null when it waits for everyone") @Nullable
        Integer target,

        int quorum,
        @Schema(description = "Replacements included") int chosen,
        int training,
        int counted,
        @Schema(description = "Fell silent, left or failed") int dropped,

        @Schema(description = "Were still training when it closed, or became too stale")
        int late,

        long samples,

        @Schema(description = "The mean of the counted results, weighted by samples") @Nullable
        Double loss,

        @Schema(description = "The mean of the counted results, weighted by samples") @Nullable
        Double accuracy,

        @Nullable Evaluation evaluation,

        @Schema(description = "The address that its aggregator published") @Nullable
        String model,

        Instant openedAt,
        @Nullable Instant closedAt) {}

package dev.ballast.federation.web;

import dev.ballast.federation.rules.FederationState;
import io.swagger.v3.oas.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** What an aggregator is to do next. */
record Aggregation(
        FederationState state,
        @Nullable String endReason,

        @Schema(description = "The round that needs its model, if any") @Nullable
        Integer round,

        @Schema(description = "The latest model, to which that round's updates apply") @Nullable
        String model) {}

package dev.ballast.experts.offline;

import io.swagger.v3.oas.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** One row of the sizing table: what a number of slots buys, what it takes, and how to ask the engine for it. */
public record Sizing(
        int slots,

        @Schema(description = "The balance on the summed loads; with costs, that of a few layers planned for time")
        double balance,

        @Schema(description = "The step balance to expect on other steps; null if the file has only one") @Nullable
        Double stepBalance,

        @Schema(
                description =
                        "The predicted microseconds of a layer's step, on other steps if the file has several; null without costs")
        @Nullable
        Double time,

        @Schema(description = "A rank's expert weights over all layers; null unless an expert's bytes are known")
        @Nullable
        Long bytesPerRank,

        @Schema(
                description =
                        "The option that gives these slots, in the engine that the format or the dispatch stands for")
        String engineFlag) {}

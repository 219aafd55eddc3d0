package dev.ballast.experts.web;

import io.swagger.v3.oas.annotations.media.Schema;
import java.util.SortedSet;
import org.jspecify.annotations.Nullable;

/** The placement that ranks are to run on. */
public record LivePlacement(
        long version,
        int ranks,
        SortedSet<Integer> deadRanks,

        @Schema(description = "`[layer][slot]`; -1 is an empty slot")
        int[][] placement,

        @Schema(description = "Under dispatch `TABLE`: `[layer][sender][expert]`, a slot")
        int @Nullable [][][] table) {}

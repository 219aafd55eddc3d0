package dev.ballast.experts.web;

import io.swagger.v3.oas.annotations.media.Schema;
import java.util.SortedSet;

/** The placement that ranks are to run on. */
public record LivePlacement(
        long version,
        int ranks,
        SortedSet<Integer> deadRanks,

        @Schema(description = "`[layer][slot]`; -1 is an empty slot")
        int[][] placement) {}

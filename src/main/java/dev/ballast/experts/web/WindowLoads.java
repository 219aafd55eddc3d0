package dev.ballast.experts.web;

import dev.ballast.experts.rules.loads.WindowStatus;
import io.swagger.v3.oas.annotations.media.Schema;

/** The open window, with its sums. */
public record WindowLoads(
        WindowStatus window,
        @Schema(description = "`[layer][expert]`") long[][] counts) {}

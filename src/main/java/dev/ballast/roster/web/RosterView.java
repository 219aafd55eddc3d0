package dev.ballast.roster.web;

import dev.ballast.roster.rules.RosterSettings;
import dev.ballast.roster.rules.RosterState;
import dev.ballast.roster.rules.Shortfall;
import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A roster's status. */
public record RosterView(
        RosterState state,

        @Schema(description = "The latest that has formed; 0 before the first")
        long generation,

        @Schema(description = "When the present wait or run began")
        Instant since,

        @Schema(example = "6 of 8 workers have come; waiting for workers 3 and 7")
        String summary,

        @Schema(description = "What needs an operator's attention")
        List<String> concerns,

        @Schema(description = "Who has come and is still here, spares included")
        List<String> present,

        @Schema(description = "What the next generation still needs")
        List<Shortfall> missing,

        @Schema(description = "Members of the last generation, and expected names, that are not here")
        List<String> absent,

        List<String> silent,
        List<String> spares,
        @Nullable Instant lastCallEndsAt,
        RosterSettings spec) {}

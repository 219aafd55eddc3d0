package dev.ballast.roster.rules.members;

import io.swagger.v3.oas.annotations.media.Schema;
import java.util.List;

/** How many of one role are still needed. */
public record Shortfall(
        Role role,
        int count,

        @Schema(description = "Which, when all who have come hold or want an index")
        List<Integer> indexes) {}

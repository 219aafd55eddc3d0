package dev.ballast.experts.rules.ranks;

import io.swagger.v3.oas.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** One expert that a rank must receive. */
public record Fetch(
        @Schema(description = "Among the rank's own slots, from 0")
        int slot,

        int expert,

        @Schema(
                description =
                        "The rank to copy it from. Null when no other rank is known to hold it, so that it must come from disk")
        @Nullable
        Integer sourceRank,

        @Schema(description = "Among the source's own slots, in the live placement") @Nullable
        Integer sourceSlot) {}

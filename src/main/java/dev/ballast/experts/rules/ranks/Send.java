package dev.ballast.experts.rules.ranks;

import io.swagger.v3.oas.annotations.media.Schema;

/** One expert that a rank must send. It is the other side of its receiver's {@code fetch}. */
public record Send(
        @Schema(description = "Among the rank's own slots, in the live placement")
        int slot,

        int expert,
        int targetRank,

        @Schema(description = "Among the receiver's own slots, in the new placement")
        int targetSlot) {}

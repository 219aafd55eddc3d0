package dev.ballast.experts.delivery.ranks;

import dev.ballast.experts.rules.rearrangement.RearrangementState;
import io.swagger.v3.oas.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** Where a rearrangement stands once an acknowledgement is committed. */
public record AckReceipt(
        long id,
        RearrangementState state,

        @Schema(description = "The agreed step, once it is committed") @Nullable
        Long atStep,

        @Schema(description = "A rank that needs longer than this to reach `atStep` sends `STEPPING` in between")
        double switchDeadlineSeconds) {}

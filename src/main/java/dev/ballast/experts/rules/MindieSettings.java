package dev.ballast.experts.rules;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.experts.planner.Shape;
import dev.ballast.experts.planner.mindie.MindieMode;
import dev.ballast.experts.planner.mindie.MindiePlanner;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import io.swagger.v3.oas.annotations.media.Schema;
import jakarta.validation.constraints.NotNull;
import jakarta.validation.constraints.PositiveOrZero;
import org.jspecify.annotations.Nullable;

/** Which of MindIE-SD's modes a job's layers are planned in. */
public record MindieSettings(
        @Schema(description = "`A2A`, `AG` or `EX`") @NotNull
        MindieMode mode,

        @Schema(description = "For `EX`: the most swaps in one change of a layer. 5 by default")
        @PositiveOrZero
        @Nullable
        Integer maxSwaps) {

    private static final int DEFAULT_SWAPS = 5;

    public MindiePlanner planner(Shape shape) {
        return new MindiePlanner(mode, shape.experts(), shape.ranks(), requireNonNullElse(maxSwaps, DEFAULT_SWAPS));
    }

    /** Refuses a job that these modes cannot serve. */
    public void check(Shape shape) {
        if (shape.tied()) {
            throw Refusal.invalid("MindIE-SD's modes tie no group to a node; leave out `groups` or `mindie`");
        }
        if (shape.slots() > MindiePlanner.MAX_SLOTS || shape.ranks() > MindiePlanner.MAX_RANKS) {
            throw Refusal.invalid(
                    "%d slots on %s are too many for MindIE-SD's modes; the limits are %d slots and %d ranks",
                    shape.slots(),
                    Words.count(shape.ranks(), "rank"),
                    MindiePlanner.MAX_SLOTS,
                    MindiePlanner.MAX_RANKS);
        }
    }
}

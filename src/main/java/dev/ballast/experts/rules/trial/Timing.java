package dev.ballast.experts.rules.trial;

import io.swagger.v3.oas.annotations.media.Schema;
import jakarta.validation.constraints.DecimalMax;
import jakarta.validation.constraints.NotNull;
import jakarta.validation.constraints.Positive;
import jakarta.validation.constraints.PositiveOrZero;

/** The steps of one phase and size that a replica ran since its last cycle. */
public record Timing(
        @NotNull Phase phase,

        @Schema(description = "About how many tokens each step had. Use the same few sizes in every cycle") @Positive
        int tokens,

        @PositiveOrZero long steps,

        @Schema(description = "The time of all these steps together") @PositiveOrZero @DecimalMax("1e9")
        double seconds) {

    private static final int BANDS_PER_DOUBLING = 4;

    @Schema(name = "StepPhase")
    public enum Phase {
        PREFILL,
        DECODE,
        MIXED
    }

    /** Steps are compared only within a band: the same phase, and sizes within a fifth of each other. */
    String band() {
        return phase + " " + Math.round(BANDS_PER_DOUBLING * Math.log(tokens) / Math.log(2));
    }

    /** No real step takes less than a microsecond. */
    boolean hasSteps() {
        return steps > 0 && seconds / steps >= 1e-6;
    }

    Timing plus(Timing other) {
        return new Timing(phase, tokens, steps + other.steps, seconds + other.seconds);
    }
}

package dev.ballast.federation.rules;

import dev.ballast.platform.Refusal;
import io.swagger.v3.oas.annotations.media.Schema;
import jakarta.validation.constraints.DecimalMax;
import jakarta.validation.constraints.DecimalMin;
import jakarta.validation.constraints.Min;
import jakarta.validation.constraints.NotNull;
import jakarta.validation.constraints.Size;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** What came of one assignment. */
public record TrainingResult(
        @NotNull @Min(1) Integer round,

        @Schema(description = "The mean per-sample loss over ALL the round's mini-batches, each taken before its step")
        @DecimalMin("-1e30")
        @DecimalMax("1e30")
        @Nullable
        Double loss,

        @Schema(
                description =
                        "The root mean square of the same per-sample losses, for Oort's utility; |loss| by default")
        @DecimalMin("0")
        @DecimalMax("1e30")
        @Nullable
        Double lossRms,

        @DecimalMin("0") @DecimalMax("1") @Nullable Double accuracy,

        @Schema(
                description =
                        "The samples behind the update: this result's weight in the round's means; by default those that the client registered. 0 is a failure")
        @Min(0)
        @Nullable
        Integer samples,

        @Schema(description = "Training and transfer; by default the time since the client was chosen")
        @DecimalMin("0")
        @DecimalMax("1e9")
        @Nullable
        Double seconds,

        @Schema(description = "The mini-batches done; by default as many as were asked") @Min(1) @Nullable
        Integer iterations,

        @Schema(description = "Why there is no result. Another client then takes the place") @Size(max = 1000) @Nullable
        String failure) {

    public TrainingResult {
        for (Double figure : Arrays.asList(loss, lossRms)) {
            if (figure != null && !Double.isFinite(figure)) {
                throw Refusal.invalid(
                        "the loss is %s; send {\"round\": %s, \"failure\": \"diverged\"} in its place, and try a lower learning rate",
                        figure, round);
            }
        }
    }

    public static TrainingResult failure(int round, String why) {
        return new TrainingResult(round, null, null, null, null, null, null, why);
    }

    /** With the client's known samples, if it states none itself. */
    TrainingResult withSamples(@Nullable Integer known) {
        return samples != null || known == null || known == 0
                ? this
                : new TrainingResult(round, loss, lossRms, accuracy, known, seconds, iterations, failure);
    }
}

package dev.ballast.federation.rules;

import io.swagger.v3.oas.annotations.media.Schema;
import jakarta.validation.constraints.DecimalMax;
import jakarta.validation.constraints.DecimalMin;
import jakarta.validation.constraints.Min;
import org.jspecify.annotations.Nullable;

/** When a resumed job is to finish. What is left out stays as it was. */
@Schema(name = "FederationGoal")
public record Goal(
        @Schema(description = "The new total of completed rounds") @Min(1) @Nullable
        Integer rounds,

        @DecimalMin("-1e30") @DecimalMax("1e30") @Nullable Double targetLoss,
        @DecimalMin("0") @DecimalMax("1") @Nullable Double targetAccuracy) {
    public static final Goal UNCHANGED = new Goal(null, null, null);
}

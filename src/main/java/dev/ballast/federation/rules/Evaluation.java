package dev.ballast.federation.rules;

import io.swagger.v3.oas.annotations.media.Schema;
import jakarta.validation.constraints.DecimalMax;
import jakarta.validation.constraints.DecimalMin;
import org.jspecify.annotations.Nullable;

/** The averaged model's figures on held-out data. */
@Schema(name = "RoundEvaluation")
public record Evaluation(
        @DecimalMin("-1e30") @DecimalMax("1e30") @Nullable Double loss,
        @DecimalMin("0") @DecimalMax("1") @Nullable Double accuracy) {}

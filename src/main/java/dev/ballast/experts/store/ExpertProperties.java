package dev.ballast.experts.store;

import jakarta.validation.constraints.DecimalMax;
import jakarta.validation.constraints.DecimalMin;
import jakarta.validation.constraints.NotNull;
import jakarta.validation.constraints.Positive;
import jakarta.validation.constraints.PositiveOrZero;
import java.time.Duration;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.validation.annotation.Validated;

/**
 * What a declaration leaves out, under the same names.
 *
 * @param plansAtOnce the most plans that this server makes at once for its jobs
 */
@Validated
@ConfigurationProperties("ballast.experts")
public record ExpertProperties(
        @PositiveOrZero long minTokensPerExpert,
        @DecimalMin("0") @DecimalMax("1") double minGain,
        @NotNull Duration coolDown,
        @NotNull Duration reportDeadline,
        @NotNull Duration stageDeadline,
        @NotNull Duration switchDeadline,
        @Positive int history,
        @Positive int plansAtOnce) {}

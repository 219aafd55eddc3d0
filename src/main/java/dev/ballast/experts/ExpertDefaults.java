package dev.ballast.experts;

import jakarta.validation.constraints.DecimalMax;
import jakarta.validation.constraints.DecimalMin;
import jakarta.validation.constraints.NotNull;
import jakarta.validation.constraints.Positive;
import jakarta.validation.constraints.PositiveOrZero;
import java.time.Duration;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.validation.annotation.Validated;

/** What a declaration leaves out. The meanings are those of {@link ExpertDeclaration}. */
@Validated
@ConfigurationProperties("ballast.experts")
record ExpertDefaults(
        @PositiveOrZero long minTokensPerExpert,
        @DecimalMin("0") @DecimalMax("1") double minGain,
        @NotNull Duration coolDown,
        @NotNull Duration reportDeadline,
        @NotNull Duration stageDeadline,
        @NotNull Duration switchDeadline,
        @Positive int history) {}

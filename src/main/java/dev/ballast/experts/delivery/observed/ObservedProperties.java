package dev.ballast.experts.delivery.observed;

import jakarta.validation.constraints.NotNull;
import jakarta.validation.constraints.Positive;
import java.time.Duration;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.validation.annotation.Validated;

/**
 * When an instruction counts as dropped. Both must have passed.
 *
 * @param resendRounds rounds of reports that still lack the change
 * @param resendAfter the time since it was last offered
 */
@Validated
@ConfigurationProperties("ballast.observed")
record ObservedProperties(
        @Positive int resendRounds, @NotNull Duration resendAfter) {}

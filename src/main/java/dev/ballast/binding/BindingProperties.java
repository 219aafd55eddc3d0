package dev.ballast.binding;

import jakarta.validation.constraints.NotNull;
import jakarta.validation.constraints.Positive;
import java.time.Duration;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.validation.annotation.Validated;

/** How many hosts are kept, and for how long after their last report. */
@Validated
@ConfigurationProperties("ballast.binding")
record BindingProperties(
        @Positive int hosts,
        @Positive int bindingsPerHost,
        @NotNull Duration retention) {}

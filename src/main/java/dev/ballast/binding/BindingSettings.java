package dev.ballast.binding;

import jakarta.validation.constraints.NotNull;
import jakarta.validation.constraints.Positive;
import java.time.Duration;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.validation.annotation.Validated;

/** How many hosts are kept, and for how long after their last report. */
@Validated
@ConfigurationProperties("ballast.binding")
record BindingSettings(
        @DefaultValue("20000") @Positive int hosts,
        @DefaultValue("256") @Positive int bindingsPerHost,
        @DefaultValue("30d") @NotNull Duration retention) {}

package dev.ballast.platform.config;

import jakarta.validation.constraints.NotNull;
import jakarta.validation.constraints.Positive;
import java.time.Duration;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.validation.annotation.Validated;

/** How much of the past is kept. */
@Validated
@ConfigurationProperties("ballast.retention")
public record Retention(
        @Positive int events,
        @NotNull Duration idempotencyKeys,
        @DefaultValue("0s") Duration endedJobs) {}

package dev.ballast.platform.config;

import jakarta.validation.constraints.NotNull;
import jakarta.validation.constraints.Positive;
import java.time.Duration;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.util.unit.DataSize;
import org.springframework.validation.annotation.Validated;

/** What one request or one replica may take. */
@Validated
@ConfigurationProperties("ballast.limits")
public record Limits(
        @NotNull DataSize bodySize,
        @NotNull Duration longestWait,
        @Positive int waiters,
        @Positive int queue,
        @NotNull Duration queueTime,
        @Positive int jobs) {}

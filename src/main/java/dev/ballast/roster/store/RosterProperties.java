package dev.ballast.roster.store;

import jakarta.validation.constraints.Positive;
import java.time.Duration;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.validation.annotation.Validated;

/**
 * The limits of all rosters, and the defaults of those that declare no times of their own.
 *
 * @param members names that one roster keeps, spares included
 */
@Validated
@ConfigurationProperties("ballast.roster")
public record RosterProperties(@Positive int members, Duration lastCall, Duration lease) {}

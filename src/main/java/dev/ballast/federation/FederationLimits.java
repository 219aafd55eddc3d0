package dev.ballast.federation;

import jakarta.validation.constraints.Positive;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.validation.annotation.Validated;

/**
 * What one federation may store.
 *
 * @param keptRounds the latest rounds whose assignments are kept. A round's own figures stay for good
 */
@Validated
@ConfigurationProperties("ballast.federation")
record FederationLimits(
        @DefaultValue("250000") @Positive int maxClients,
        @DefaultValue("1000") @Positive int keptRounds) {}

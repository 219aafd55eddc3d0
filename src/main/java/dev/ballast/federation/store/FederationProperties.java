package dev.ballast.federation.store;

import jakarta.validation.constraints.Positive;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.validation.annotation.Validated;

/**
 * What one federation may store.
 *
 * @param keptRounds the latest rounds whose assignments are kept. A round's own figures stay for good
 */
@Validated
@ConfigurationProperties("ballast.federation")
public record FederationProperties(
        @Positive int maxClients, @Positive int keptRounds) {}

package dev.ballast.experts.web;

import dev.ballast.experts.offline.Plans;
import jakarta.validation.constraints.Positive;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.validation.annotation.Validated;

/**
 * How much of a replica planning without a job may take.
 *
 * @param atOnce the plans in the making at once, each on one thread
 */
@Validated
@ConfigurationProperties("ballast.plans")
record PlansProperties(@Positive int atOnce) {
    @Configuration(proxyBeanMethods = false)
    static class Beans {
        @Bean
        Plans plans(PlansProperties properties) {
            return new Plans(properties.atOnce());
        }
    }
}

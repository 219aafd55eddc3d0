package dev.ballast.experts.offline;

import jakarta.validation.constraints.Positive;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.validation.annotation.Validated;

/**
 * How much of a replica planning without a job may take.
 *
 * @param atOnce the plans in the making at once, each on one thread
 */
@Validated
@ConfigurationProperties("ballast.plans")
record PlansSettings(@Positive int atOnce) {}

package dev.ballast.roster.paddle.wire;

import jakarta.validation.constraints.Max;
import jakarta.validation.constraints.Min;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.validation.annotation.Validated;

/**
 * Where Paddle's clients are served.
 *
 * @param port 0 for any free port, and -1 for none
 */
@Validated
@ConfigurationProperties("ballast.paddle")
record PaddleProperties(@Min(-1) @Max(65_535) int port) {}

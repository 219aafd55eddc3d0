package dev.ballast.platform.web;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.testing.Api;
import dev.ballast.testing.BallastProcess;
import dev.ballast.testing.Tool;
import dev.ballast.testing.Traffic;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Fuzzes every route of the OpenAPI document, and fails on a 5xx. {@code -Dballast.fuzz.seconds} and
 * {@code -Dballast.fuzz.seed} make a longer or another run.
 */
class SchemathesisIT {
    private static final String OPERATOR = "operator-token-of-the-test";

    @Test
    void noRequestGetsAServerError(@TempDir Path folder) throws IOException {
        // With a short limit, no long poll holds up the run.
        try (BallastProcess server = new BallastProcess(folder, "--ballast.limits.longest-wait=50ms")
                .environment("BALLAST_SECURITY_OPERATOR_TOKEN", OPERATOR)
                .start()) {
            Api operator = server.api().with("Authorization", "Bearer " + OPERATOR);
            Traffic.useEveryFeature(operator);
            operator.put(
                            "/jobs/engine/experts",
                            Map.of("layers", 1, "experts", 4, "ranks", 2, "slots", 4, "delivery", "ENGINE"))
                    .ok();

            String report = Tool.run(
                    "schemathesis",
                    "--no-color",
                    "--config-file=src/test/resources/fuzzing/schemathesis.toml",
                    "run",
                    server.api().base() + "/v3/api-docs",
                    "--header=Authorization: Bearer " + OPERATOR,
                    "--max-time=" + System.getProperty("ballast.fuzz.seconds", "60"),
                    "--seed=" + System.getProperty("ballast.fuzz.seed", "1"));

            assertThat(report)
                    .as("every selected operation is tested")
                    .containsPattern("Selected: (\\d+)/\\d+\\s+Tested: \\1\\b");
            assertThat(server.log()).doesNotContain(" ERROR ");
        }
    }
}

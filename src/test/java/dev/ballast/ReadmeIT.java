package dev.ballast;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.testing.BallastProcess;
import dev.ballast.testing.Tool;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;

class ReadmeIT {
    @Test
    void theCurlLinesTakeAJobThroughARearrangement(@TempDir Path folder) throws IOException {
        String script = Pattern.compile("```sh\n(.*?)```", Pattern.DOTALL)
                .matcher(Files.readString(Path.of("README.md")))
                .results()
                .map(block -> block.group(1))
                .filter(block -> block.contains("curl"))
                .findFirst()
                .orElseThrow();

        try (BallastProcess server = new BallastProcess(folder).start()) {
            String output = Tool.run("bash", "-ec", script.replace(":8080", ":" + server.port()));

            assertThat(output).contains("\"action\":\"STAGE\"", "\"state\":\"DONE\"", "\"version\":2");
            JsonNode change = server.api().get("/jobs/hello/experts").ok().get("rearrangement");
            assertThat(change.get("balanceBefore").asDouble()).isEqualTo(0.625);
            assertThat(change.get("balanceAfter").asDouble()).isEqualTo(1.0);
        }
    }
}

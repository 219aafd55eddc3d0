package dev.ballast;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.testing.Api;
import dev.ballast.testing.BallastProcess;
import dev.ballast.testing.RecordedData;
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
        String script = blockWith("curl");

        try (BallastProcess server = new BallastProcess(folder).start()) {
            String output = Tool.run("bash", "-ec", script.replace(":8080", ":" + server.port()));

            assertThat(output).contains("\"action\":\"STAGE\"", "\"state\":\"DONE\"", "\"version\":2");
            JsonNode change = server.api().get("/jobs/hello/experts").ok().get("rearrangement");
            assertThat(change.get("balanceBefore").asDouble()).isEqualTo(0.625);
            assertThat(change.get("balanceAfter").asDouble()).isEqualTo(1.0);
        }
    }

    @Test
    void thePlanCommandLowersTheTimeOfDeepSeekV3(@TempDir Path folder) throws IOException {
        Path loads = RecordedData.path("expert-loads/deepseek-v3.json");
        Path model = Files.writeString(folder.resolve("config.json"), """
                {"model_type": "deepseek_v3", "num_hidden_layers": 61, "first_k_dense_replace": 3, "hidden_size": 7168,
                 "moe_intermediate_size": 2048, "n_routed_experts": 256, "num_experts_per_tok": 8, "n_group": 8,
                 "topk_group": 4, "quantization_config": {"quant_method": "fp8"}}""");
        String script = blockWith("ballast plan")
                .replace("loads.json", "\"$1\" -o \"$3\"")
                .replace("config.json", "\"$2\"");

        Tool.run("bash", "-ec", script, "bash", loads.toString(), model.toString(), folder + "/plan.json");

        JsonNode plan = Api.JSON.readTree(folder.resolve("plan.json"));
        assertThat(plan.get("table")).hasSize(58);
        assertThat(plan.at("/time/total").asDouble())
                .isBetween(
                        plan.get("timeBound").asDouble(),
                        0.8 * plan.at("/timeBefore/total").asDouble());
    }

    private static String blockWith(String words) throws IOException {
        return Pattern.compile("```sh\n(.*?)```", Pattern.DOTALL)
                .matcher(Files.readString(Path.of("README.md")))
                .results()
                .map(block -> block.group(1))
                .filter(block -> block.contains(words))
                .findFirst()
                .orElseThrow();
    }
}

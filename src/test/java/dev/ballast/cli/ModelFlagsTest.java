package dev.ballast.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.testing.Api;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;

/** How {@code plan} learns a model's layers. The made-up model has 1 dense layer, 2 with 8 experts, and 1 draft layer. */
class ModelFlagsTest {
    private static final String BUSY = "[90, 70, 10, 5, 4, 3, 2, 1], [1, 2, 3, 4, 5, 10, 70, 90]";
    private static final String IDLE = "[0, 0, 0, 0, 0, 0, 0, 0], ";
    private static final String ROW = "[7, 6, 5, 4, 3, 2, 1, 0, 7, 6, 5, 4]";

    @TempDir
    private Path folder;

    private record Run(int status, String out, String err) {
        JsonNode json() {
            assertThat(status).as(err).isZero();
            return Api.JSON.readTree(out);
        }

        String notes() {
            return json().get("notes").toString();
        }
    }

    @BeforeEach
    void writeFiles() throws IOException {
        write("config.json", """
                {"num_hidden_layers": 3, "first_k_dense_replace": 1, "num_nextn_predict_layers": 1, "n_routed_experts": 8,
                 "n_group": 2, "n_shared_experts": 2, "hidden_size": 10, "moe_intermediate_size": 5, "dtype": "float16"}""");
        write("dump", "{\"logical_count\": [" + IDLE + BUSY + "]}");
        write("bare", "[" + BUSY + "]");
    }

    private void write(String name, String content) throws IOException {
        Files.writeString(folder.resolve(name), content);
    }

    private Run plan(String line) {
        StringWriter out = new StringWriter();
        StringWriter err = new StringWriter();
        String[] words = Arrays.stream(
                        ("plan --ranks 4 " + (line.contains("--slots") ? "" : "--slots 12 ") + line).split(" "))
                .map(word ->
                        word.startsWith("@") ? folder.resolve(word.substring(1)).toString() : word)
                .toArray(String[]::new);
        int status = Main.commandLine()
                .setOut(new PrintWriter(out))
                .setErr(new PrintWriter(err))
                .execute(words);
        return new Run(status, out.toString(), err.toString());
    }

    @Test
    void theConfigurationGivesEachEngineItsLayers() {
        assertThat(plan("@bare --model @ --format trtllm").out()).containsPattern("(?s)  1: .*  2: .*  3: ");
        assertThat(plan("@bare --model @ --format sglang").json().get("physical_to_logical_map"))
                .hasSize(3);
        assertThat(plan("@dump --model @ --format vllm-ascend").json().get("layer_list"))
                .hasSize(3);
        JsonNode moved =
                plan("@dump --model @config.json --max-moves 3 --format json").json();
        assertThat(moved.get("bytesToMove").asInt())
                .isPositive()
                .isEqualTo(300 * moved.get("moves").asInt());
        assertThat(moved.get("layerIds")).hasToString("[0,1,2,3]");
        assertThat(moved.get("draftLayers")).hasToString("[3]");
    }

    @Test
    void theModelsGroupsAreTiedOnlyWhenAsked() {
        JsonNode free = plan("@dump --model @ --nodes 2 --format json").json();
        JsonNode tied =
                plan("@dump --model @ --nodes 2 --groups 2 --format json").json();

        assertThat(tied.at("/placement/1")
                        .valueStream()
                        .limit(6)
                        .map(expert -> expert.asInt() / 4)
                        .distinct())
                .hasSize(1);
        assertThat(free.get("balance").asDouble())
                .isGreaterThan(tied.get("balance").asDouble());
    }

    @Test
    void aDraftLayerIsAddedOrDroppedAsTheEngineNeeds() throws IOException {
        write("numbered", "{\"layer_ids\": [1, 2], \"counts\": [" + BUSY + "]}");
        assertThat(plan("@dump --draft-layers 3 --format trtllm").out()).contains("  3: ");
        assertThat(plan("@numbered --draft-layers 2 --format sglang").json().get("physical_to_logical_map"))
                .hasSize(2);
        assertThat(plan("@dump --draft-layers 1 --format trtllm").err()).contains("list their numbers");
    }

    @Test
    void idleLayersAreDenseUnlessTheStartLaysThemOut() throws IOException {
        write("live", "{\"physical_to_logical_map\": [" + ROW + "," + ROW + "," + ROW + "]}");
        assertThat(plan("@dump --format trtllm").err()).contains("layer 0 was taken to be dense");
        assertThat(plan("@dump --from @live --max-moves 0 --format trtllm").out())
                .contains("  0: " + ROW);
    }

    @Test
    void denseLayersBetweenOthersHaveNoEntryForVllmAscend() throws IOException {
        write("mixed", "{\"logical_count\": [" + IDLE + BUSY.replace("], ", "], " + IDLE) + "]}");
        Run run = plan("@mixed --format vllm-ascend");
        assertThat(run.json().get("layer_list")).hasSize(2);
        assertThat(run.err()).contains("layers 0 and 2 were taken to be dense");
    }

    @Test
    void aListGetsItsExpertsFromWhateverStatesThem() throws IOException {
        write("list", "layer_id,expert_id,count\n1,0,50\n1,5,7\n2,1,9\n");
        write("live", "[" + ROW + "," + ROW + "]");
        assertThat(plan("@list --format json").notes()).contains("taken to have 6 experts");
        assertThat(plan("@list --experts 8 --format json").json().get("experts").asInt())
                .isEqualTo(8);
        assertThat(plan("@list --model @ --format json").json().get("experts").asInt())
                .isEqualTo(8);
        assertThat(plan("@list --from @live --format json")
                        .json()
                        .get("experts")
                        .asInt())
                .isEqualTo(8);
        assertThat(plan("@list --experts 4 --format json").err()).contains("6 experts a layer, but the model has 4");
    }

    @Test
    void eachRankGetsASharedExpertAndKeepsIt() throws IOException {
        Run mixed = plan("@dump --model @ --mix-placement --max-moves 0 --format vllm-ascend");
        assertThat(mixed.json().at("/layer_list/0/device_list").findValues("device_expert"))
                .hasToString("[[0,1,2,8], [2,3,4,9], [4,5,6,8], [6,7,0,9]]");
        write("map", mixed.out());
        assertThat(plan("@dump --model @ --from @map --slots 16 --max-moves 0 --format vllm-ascend")
                        .out())
                .isEqualTo(mixed.out());
    }

    @Test
    void oneRanksCountsAreNoted() throws IOException {
        write("rank", "[[900, 700, 0, 0, 0, 0, 0, 0], [10, 200, 0, 0, 0, 0, 0, 0]]");
        assertThat(plan("@rank --format json").notes()).contains("may be one rank's counts");
        assertThat(plan("@bare --format json").notes()).doesNotContain("one rank");
    }
}

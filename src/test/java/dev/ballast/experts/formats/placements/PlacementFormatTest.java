package dev.ballast.experts.formats.placements;

import static dev.ballast.experts.formats.Samples.text;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ballast.experts.formats.Samples;
import dev.ballast.experts.formats.model.ModelLayers;
import dev.ballast.platform.Refusal;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class PlacementFormatTest {
    private static final ModelLayers MODEL = new ModelLayers(3, Set.of(0));
    private static final int[][] PLACEMENT = {{0, 1, 2, 0}, {2, 0, 1, 2}, {1, 2, 0, 1}};
    private static final int[][] RANK_DEAD = {{0, 1, 2, -1, -1, -1}, {2, 0, 1, -1, -1, -1}, {1, 2, 0, -1, -1, -1}};

    private static byte[] write(PlacementFormat format, int[][] placement) {
        long[][] loads = {{0, 0, 0}, {1, 2, 9}, {3, 8, 4}};
        return format.write(
                new PlacementExport(MODEL, 3, 2, placement, loads, Instant.ofEpochMilli(1_750_000_000_250L), 12, 0));
    }

    private static String written(PlacementFormat format, int[][] placement) {
        return new String(write(format, placement), StandardCharsets.UTF_8);
    }

    @Test
    void sglangHasARowForEveryLayerAndNoOtherKey() {
        assertThat(written(PlacementFormat.SGLANG, PLACEMENT))
                .isEqualTo("{\"physical_to_logical_map\":[[0,1,2,0],[2,0,1,2],[1,2,0,1]]}\n");
    }

    @Test
    void vllmAscendCountsTheLayersWithExpertsFromZero() {
        assertThat(written(PlacementFormat.VLLM_ASCEND, PLACEMENT)).isEqualToIgnoringWhitespace("""
                {"moe_layer_count": 2, "layer_list": [
                  {"layer_id": 0, "device_count": 2, "device_list": [
                    {"device_id": 0, "device_expert": [2, 0]}, {"device_id": 1, "device_expert": [1, 2]}]},
                  {"layer_id": 1, "device_count": 2, "device_list": [
                    {"device_id": 0, "device_expert": [1, 2]}, {"device_id": 1, "device_expert": [0, 1]}]}]}
                """);
    }

    @Test
    void tensorRtHasTheModelsNumbersAsIntegerKeys() {
        assertThat(written(PlacementFormat.TRTLLM, PLACEMENT)).isEqualTo("""
                num_slots: 4
                layer_updates_per_iter: 0
                initial_global_assignments:
                  1: [2, 0, 1, 2]
                  2: [1, 2, 0, 1]
                """);
    }

    @Test
    void fastDeployHasEveryFieldOfItsOwnFile() {
        assertThat(written(PlacementFormat.FASTDEPLOY, PLACEMENT)).isEqualToIgnoringWhitespace("""
                {"update_timestamp": 1750000000.250,
                 "tokens_per_expert_stats_list": [[0, 0, 0], [1, 2, 9], [3, 8, 4]],
                 "ep_rank_to_expert_id_list": [[0, 1, 2, 0], [2, 0, 1, 2], [1, 2, 0, 1]],
                 "expert_id_to_ep_rank_array": [[[0, 3], [1, -1], [2, -1]], [[1, -1], [2, -1], [0, 3]], [[2, -1], [0, 3], [1, -1]]],
                 "expert_in_rank_num_list": [[2, 1, 1], [1, 1, 2], [1, 2, 1]],
                 "cost_milliseconds": 12,
                 "meta_file_name": "/tmp/redundant_expert_meta/rearrange-experts.json"}
                """);
    }

    @ParameterizedTest
    @EnumSource
    void everyFormatReadsBack(PlacementFormat format) {
        assertThat(PlacementFormat.parse(format.label())).isEqualTo(format);
        assertThat(PlacementFile.read(write(format, PLACEMENT)).rowsFor(MODEL, 3))
                .isDeepEqualTo(PLACEMENT);
    }

    @Test
    void noEngineGetsAFileWithADeadRank() {
        assertThat(PlacementFile.read(write(PlacementFormat.JSON, RANK_DEAD)).rowsFor(MODEL, 3)[2])
                .isEqualTo(RANK_DEAD[2]);
        assertThat(List.of(
                        PlacementFormat.SGLANG,
                        PlacementFormat.VLLM_ASCEND,
                        PlacementFormat.TRTLLM,
                        PlacementFormat.FASTDEPLOY))
                .allSatisfy(format -> assertThatThrownBy(() -> write(format, RANK_DEAD))
                        .hasMessageContaining("as they are on rank 1"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            SGLANG      | [0, 1, 2, 3, 4, 5, 0, 1, 2, 3, 4, 5]
            VLLM_ASCEND | [0, 1, 2, 2, 3, 4, 4, 5, 0, 5, 0, 1]
            TRTLLM      | [0, 1, 2, 1, 2, 3, 3, 4, 5, 4, 5, 0]
            """)
    void eachEngineStartsFromItsOwnLayout(PlacementFormat format, String row) {
        assertThat(Arrays.toString(format.startUpRow(6, 4, 12))).isEqualTo(row);
    }

    @Test
    void vllmAscendNeverGetsAnExpertTwiceOnARank() {
        assertThatThrownBy(() ->
                        write(PlacementFormat.VLLM_ASCEND, new int[][] {PLACEMENT[0], {0, 0, 1, 2}, PLACEMENT[2]}))
                .hasMessageContaining("rank 0 holds an expert twice in layer 1");
    }

    @Test
    void tensorRtSettingsMayBeNestedAndShareLists() {
        PlacementFile file = PlacementFile.read(text("""
                moe_config:
                  load_balancer:
                    initial_global_assignments:
                      2: &id001
                      - 1
                      - 0
                      1: *id001
                """));
        assertThat(file.layers()).contains(MODEL);
        assertThat(file.rowsFor(MODEL, 2)).isDeepEqualTo(new int[][] {{0, 1}, {1, 0}, {1, 0}});
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            [[0, 1], [1, 0], [0, 1], [1, 0]]                      | a placement for 4 layers, but the model has 3
            [[0, -2]]                                             | placement[0][1] is -2
            [[0, 1.5]]                                            | placement[0][1] is 1.5; an expert
            {"logical_count": [[1]]}                              | has no placement
            {"layer_list": [{"device_list": [{}]}]}               | device_list[0] must have one list
            {"ranks": 2, "placement": [[0, 1, 2]]}                | do not divide among its 2 ranks
            num_slots: 4                                          | initial_global_assignments
            initial_global_assignments: {1: [0, !!java.net.URL x]} | line 1
            initial_global_assignments: {1: [0, 1], 2: [0]}       | has 1 slots, but the first has 2
            initial_global_assignments: {2: [0, 1]}               | but the model has 3 layers
            """)
    void aWrongPlacementIsRefused(String file, String message) {
        assertThatThrownBy(() -> PlacementFile.read(text(file)).rowsFor(MODEL, 2))
                .isInstanceOf(Refusal.class)
                .hasMessageContaining(message);
    }

    @ParameterizedTest
    @EnumSource
    void aDamagedFileIsReadOrRefusedButNeverCrashesTheReader(PlacementFormat format) {
        Random random = new Random(5);
        byte[] sample = write(format, PLACEMENT);
        List<Throwable> failures = IntStream.range(0, 500)
                .mapToObj(unused -> org.assertj.core.api.Assertions.catchThrowable(
                        () -> PlacementFile.read(Samples.damage(sample, random)).rowsFor(MODEL, 3)))
                .filter(Objects::nonNull)
                .toList();
        assertThat(failures).isNotEmpty().hasOnlyElementsOfType(Refusal.class);
    }
}

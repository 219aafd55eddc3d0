package dev.ballast.experts.formats.loads;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ballast.experts.formats.Samples;
import dev.ballast.experts.formats.model.ModelLayers;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LoadTraceTest {
    private static final ModelLayers MODEL = new ModelLayers(4, Set.of(0, 1));

    private static LoadTrace read(String json) {
        return LoadFiles.read(Samples.text(json));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "[[0, 0], [0, 0], [9, 7], [1, 5]]",
                "[[9, 7], [1, 5]]",
                "{\"layer_ids\": [2, 3], \"counts\": [[9, 7], [1, 5]]}",
                "{\"layer_ids\": [0, 1], \"counts\": [[9, 7], [1, 5]]}"
            })
    void rowsFindTheirLayersHoweverTheFileCounts(String json) {
        assertThat(read(json).totalFor(MODEL, 2)).isDeepEqualTo(new long[][] {{0, 0}, {0, 0}, {9, 7}, {1, 5}});
        assertThat(read(json).totalFor(new ModelLayers(2, Set.of()), 2)).isDeepEqualTo(new long[][] {{9, 7}, {1, 5}});
        assertThat(read(json).layers(MODEL.dense())).isEqualTo(MODEL);
    }

    @Test
    void numberedRowsMayComeInAnyOrder() {
        LoadTrace trace = read("{\"layer_ids\": [3, 2], \"counts\": [[1, 5], [9, 7]]}");
        assertThat(trace.totalFor(MODEL, 2)).isDeepEqualTo(new long[][] {{0, 0}, {0, 0}, {9, 7}, {1, 5}});
        assertThat(trace.totalFor(new ModelLayers(2, Set.of()), 2)).isDeepEqualTo(new long[][] {{9, 7}, {1, 5}});
    }

    @Test
    void aLayerNumberThatIsTextIsCalledThat() {
        assertThatThrownBy(() -> read("{\"layer_ids\": [\"1\"], \"counts\": [[1, 5]]}"))
                .hasMessageStartingWith("layer_ids[0] is the text \"1\"");
    }

    @Test
    void aFileOfAnotherModelIsRefused() {
        assertThatThrownBy(() -> read("[[1, 2, 3]]").totalFor(MODEL, 2))
                .hasMessageContaining("3 experts a layer, but the model has 2");
        assertThatThrownBy(() -> read("[[0, 0], [1, 2], [3, 4]]").totalFor(MODEL, 2))
                .hasMessageContaining("3 layers, but the model has 4 layers, 2 with experts");
        assertThatThrownBy(() -> read("[[0, 0], [1, 2], [3, 4], [5, 6]]").totalFor(MODEL, 2))
                .hasMessageContaining("loads for layer 1, which the model has as dense");
    }

    @Test
    void stepsAreChosenAndSummed() {
        LoadTrace trace = read("[[[1]], [[2]], [[4]], [[8]], [[16]]]");
        assertThat(trace.only(Set.of(4, 0)).total()).isDeepEqualTo(new long[][] {{17}});
        assertThatThrownBy(() -> trace.only(Set.of(5))).hasMessageContaining("steps 0 to 4");
    }
}

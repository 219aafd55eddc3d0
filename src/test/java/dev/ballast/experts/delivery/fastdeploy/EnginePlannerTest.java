package dev.ballast.experts.delivery.fastdeploy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.Shape;
import dev.ballast.testing.Api;
import dev.ballast.testing.RecordedData;
import java.util.Arrays;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;

class EnginePlannerTest {
    private static long[][] recorded(String name) {
        JsonNode step = Api.JSON
                .readTree(RecordedData.path("expert-loads/deepseek-v3.json"))
                .get("steps")
                .valueStream()
                .filter(each -> each.get("name").asString().equals(name))
                .findAny()
                .orElseThrow();
        return Api.JSON.treeToValue(step.get("load"), long[][].class);
    }

    /** The expected values are what FastDeploy's own plan for the first workload scores on each. */
    @ParameterizedTest
    @CsvSource({"prefill_in1024, 0.992", "prefill_in1000out1000, 0.986", "decode_in1000out1000, 0.705"})
    void foreseesTheBalanceOfTheEnginesPlan(String workload, double expected) {
        int[][] placement =
                new EnginePlanner(new Shape(58, 256, 32, 288, 1, 0), false).plan(recorded("prefill_in1024"));

        assertThat(Placements.balance(recorded(workload), placement, 32)).isCloseTo(expected, within(0.002));
    }

    @Test
    void copiesTheHotExpertAndPacksHeaviestFirst() {
        int[][] placement = new EnginePlanner(new Shape(1, 4, 2, 6, 1, 0), false).plan(new long[][] {{90, 20, 11, 9}});

        assertThat(placement[0]).containsExactly(0, 0, 3, 0, 1, 2);
    }

    @Test
    void onlyAppendsCopiesWhenTheExpertsDoNotDivideAmongTheNodes() {
        long[][] loads = {
            LongStream.range(0, 22).map(expert -> expert == 5 ? 100 : 1).toArray()
        };

        int[][] placement = new EnginePlanner(new Shape(1, 22, 24, 24, 1, 0), false).plan(loads);

        assertThat(placement[0]).startsWith(IntStream.range(0, 22).toArray()).endsWith(5, 5);
    }

    @Test
    void theIntraNodeStrategyLeavesEachOriginalOnItsNode() {
        long[][] loads = {LongStream.rangeClosed(1, 16).toArray()};

        int[][] placement = new EnginePlanner(new Shape(1, 16, 16, 32, 1, 0), true).plan(loads);

        assertThat(Arrays.copyOf(placement[0], 16))
                .containsExactlyInAnyOrder(IntStream.range(0, 16).toArray());
    }
}

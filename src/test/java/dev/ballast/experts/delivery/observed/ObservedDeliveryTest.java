package dev.ballast.experts.delivery.observed;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.experts.ExpertServerTest;
import dev.ballast.experts.planner.Placements;
import dev.ballast.testing.Api;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

/** Four simulated ranks that acknowledge nothing, and hold whatever they last took from their instructions. */
class ObservedDeliveryTest extends ExpertServerTest {
    private static final int[] ALL = {0, 1, 2, 3};
    private static final int[] START = {0, 1, -1, 2, 3, -1, 4, 5, -1, 6, 7, -1};
    private static final long[] IDLE = new long[8];
    private static final Map<String, Object> EXCHANGE = Map.of("mode", "EX");

    private final int[][] held = {START.clone(), START.clone()};

    private Api.Reply observe(Object... changes) {
        Object[] base = {
            "delivery", "OBSERVED", "trigger", "AUTO", "coolDown", "0s", "placement", new int[][] {START, START}
        };
        return declare(Stream.concat(Stream.of(base), Stream.of(changes)).toArray());
    }

    private void pass(int layer, long[] counts, int... ranks) {
        for (int rank : ranks) {
            int[] list = Arrays.copyOfRange(held[layer], 3 * rank, 3 * rank + 3);
            report(new long[][] {counts}, "rank", rank, "layer", layer, "held", new int[][] {list})
                    .ok();
        }
    }

    private void obey(int... ranks) {
        for (int rank : ranks) {
            for (JsonNode layer : instruction(rank).get("layers")) {
                System.arraycopy(
                        Api.JSON.treeToValue(layer.get("slots"), int[].class),
                        0,
                        held[layer.get("layer").asInt()],
                        3 * rank,
                        3);
            }
        }
    }

    private JsonNode layer(int layer) {
        return api.get(path + "/layers").ok().get(layer);
    }

    private long offered(int layer) {
        return layer(layer).get("rearrangement").asLong();
    }

    private JsonNode offers(long after) {
        return api.get(path + "/offers?after=" + after).ok();
    }

    @Test
    void aLayerIsPlannedWhenAllHaveReportedAndIsLiveWhenAllShowIt() {
        observe().ok();
        pass(0, SKEWED[0], 0, 1, 2);
        assertThat(states()).isEmpty();
        assertThat(layer(0).get("missingRanks")).hasToString("[3]");

        pass(0, SKEWED[0], 3);
        long id = offered(0);
        assertThat(action(0)).isEqualTo("STAGE");
        obey(ALL);
        pass(0, IDLE, 0, 1, 2);
        assertThat(action(0)).isEqualTo("NONE");
        assertThat(change(id).get("missingRanks")).hasToString("[3]");
        assertThat(change(id).get("deadline").isNull()).isFalse();
        assertThat(live()[0]).isEqualTo(START);

        pass(0, IDLE, 3);
        assertThat(states()).containsExactly("DONE");
        assertThat(change(id).get("toVersion").asInt()).isEqualTo(2);
        assertThat(live()).isDeepEqualTo(held);
        assertThat(Placements.balance(new long[][] {SKEWED[0]}, new int[][] {held[0]}, 4))
                .isGreaterThan(0.9);
    }

    @Test
    void layersFlySideBySideAndEachHasOneChange() {
        observe().ok();
        pass(0, SKEWED[0], ALL);
        pass(1, SKEWED[1], ALL);
        pass(0, SHIFTED[0], ALL);
        assertThat(states()).containsExactly("STAGING", "STAGING");
        assertThat(trigger().refused(409)).contains("is still changing layer");

        obey(ALL);
        pass(1, IDLE, ALL);
        assertThat(states()).containsExactly("DONE", "STAGING");
        assertThat(live()).isDeepEqualTo(new int[][] {START, held[1]});
        assertThat(observe("delivery", "RANKS").refused(409)).contains("in flight");
    }

    @Test
    void aPlanThatChangesNothingLeavesNoTrace() {
        observe("mindie", EXCHANGE).ok();
        List<String> before = events();
        long[] even = new long[8];
        Arrays.fill(even, 5000);
        pass(0, even, ALL);
        pass(0, even, ALL);

        assertThat(states()).isEmpty();
        assertThat(events()).isEqualTo(before);
        assertThat(metrics()).anyMatch(line -> line.startsWith("ballast_experts_layer_plans") && line.endsWith(" 2.0"));
    }

    @Test
    void aDroppedChangeIsOfferedAgainAfterBothRoundsAndTime() {
        observe().ok();
        pass(0, SKEWED[0], ALL);
        JsonNode first = offers(0);
        long cursor = first.get("cursor").asLong();
        time.pass(Duration.ofSeconds(2));
        pass(0, IDLE, ALL);
        pass(0, IDLE, ALL);
        assertThat(offers(cursor).get("offers")).isEmpty();

        pass(0, IDLE, ALL);
        JsonNode again = offers(cursor).at("/offers/0");
        assertThat(again.get("attempt").asInt()).isEqualTo(2);
        assertThat(again.get("experts")).isEqualTo(first.at("/offers/0/experts"));
        assertThat(states()).containsExactly("STAGING");
    }

    @Test
    void aChangeFailsAtItsDeadlineAndMindieGetsTheSameOneAgain() {
        observe("mindie", EXCHANGE).ok();
        pass(0, SKEWED[0], ALL);
        long id = offered(0);
        JsonNode told = offers(0).at("/offers/0/experts");
        assertThat(act(id, "cancel").refused(409)).contains("cannot drop what they have staged");
        time.pass(Duration.ofMinutes(11));
        assertThat(change(id).get("reason").asString())
                .isEqualTo("ranks 0, 1, 2 and 3 did not report the new experts of layer 0 within 10m");

        pass(0, SHIFTED[0], ALL);
        assertThat(states()).containsExactly("STAGING", "FAILED");
        assertThat(offers(0).at("/offers/0/experts")).isEqualTo(told);
    }

    @Test
    void aSilentRankIsNamedAndHoldsBackOnlyItsLayer() {
        observe().ok();
        pass(0, SKEWED[0], 0, 1, 3);
        pass(1, IDLE, ALL);
        pass(1, IDLE, 0);
        time.pass(Duration.ofMinutes(3));
        assertThat(concerns()).isEqualTo("[\"no load report from rank 2 for layer 0\"]");

        pass(1, SKEWED[1], ALL);
        assertThat(offers(0).get("offers").findValuesAsString("layer")).containsExactly("1");
    }

    @Test
    void theListsAreTheTruthAndALostExpertIsBroughtBack() {
        observe("mindie", EXCHANGE, "coolDown", "1h").ok();
        held[0] = new int[] {7, 1, -1, 2, 3, -1, 4, 5, -1, 6, 0, -1};
        pass(0, IDLE, ALL);
        assertThat(live()).isDeepEqualTo(held);
        assertThat(events().get(0)).contains("another layout of layer 0");

        api.post(path + "/pause", null).ok();
        held[0][0] = 6;
        pass(0, IDLE, ALL);
        assertThat(live()[0][0]).isEqualTo(7);
        assertThat(concerns()).contains("some experts of layer 0 are on no rank");

        api.post(path + "/resume", null).ok();
        pass(0, IDLE, ALL);
        long repair = offered(0);
        obey(ALL);
        pass(0, IDLE, ALL);
        assertThat(live()[0]).isEqualTo(held[0]).contains(7);
        assertThat(act(repair, "rollback").refused(409)).contains("lacks expert 7 in layer 0");
    }

    @Test
    void tokensAddUpUntilTheMinimumAndTheCoolDownAreMet() {
        observe("minTokens", 100_000, "coolDown", "1m").ok();
        pass(0, SKEWED[0], ALL);
        assertThat(states()).isEmpty();
        pass(0, SKEWED[0], ALL);
        obey(ALL);
        pass(0, SHIFTED[0], ALL);
        pass(0, SHIFTED[0], ALL);
        assertThat(states()).containsExactly("DONE");

        time.pass(Duration.ofMinutes(1));
        pass(0, IDLE, ALL);
        assertThat(states()).containsExactly("STAGING", "DONE");
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "A2A", "AG", "EX"})
    void anOperatorProposesAppliesAndRollsBack(String mode) {
        observe("trigger", "MANUAL", "mindie", mode.isEmpty() ? null : Map.of("mode", mode))
                .ok();
        long id = rearrange(SKEWED, "dryRun", true);
        assertThat(action(0)).isEqualTo("NONE");
        act(id, "apply").ok();
        obey(ALL);
        pass(0, IDLE, ALL);
        assertThat(state(id)).isEqualTo("STAGING");
        assertThat(live()).isDeepEqualTo(new int[][] {held[0], START});
        pass(1, IDLE, ALL);
        assertThat(state(id)).isEqualTo("DONE");

        act(id, "rollback").ok();
        obey(ALL);
        pass(0, IDLE, ALL);
        pass(1, IDLE, ALL);
        assertThat(states()).containsExactly("DONE", "DONE");
        assertThat(live()).isDeepEqualTo(new int[][] {START, START});
    }

    @Test
    void cancellingFreesTheLayers() {
        observe("trigger", "MANUAL").ok();
        act(rearrange(SKEWED), "cancel").ok();
        assertThat(action(0)).isEqualTo("NONE");

        assertThat(trigger().ok().get("state").asString()).isEqualTo("STAGING");
        assertThat(trigger("deadRanks", List.of(1)).refused(422)).contains("keeps its ranks");
    }

    @Test
    void aBatchCountsOnceAndSurvivesItsBadReports() {
        observe().ok();
        long[][] counts = {SKEWED[0]};
        Object batch = Map.of(
                "reports",
                List.of(
                        fields("rank", 0, "layer", 0, "counts", counts, "sequence", 1, "held", new int[][] {{0, 0}}),
                        fields("rank", 1, "layer", 0, "counts", counts, "sequence", 2, "held", new int[][] {{2, 3}}),
                        fields("rank", 1, "layer", 0, "counts", counts, "sequence", 1, "held", new int[][] {{7}}),
                        fields("rank", 2, "layer", 0, "counts", counts)));

        JsonNode receipt = api.post(path + "/loads/batch", batch).ok();
        assertThat(receipt.get("counted").asInt()).isEqualTo(2);
        assertThat(receipt.get("refused").findValuesAsString("index")).containsExactly("0", "3");
        assertThat(api.post(path + "/loads/batch", batch).ok().get("counted").asInt())
                .isZero();
        assertThat(sums()[0][0]).isEqualTo(18_000);
        assertThat(layer(0).at("/held/1")).as("an overtaken list is no news").hasToString("[2,3]");
    }

    @Test
    void badInputNamesItsFault() {
        assertThat(declare("mindie", EXCHANGE).refused(422)).contains("needs delivery OBSERVED");
        declare("delivery", "IMMEDIATE").ok();
        assertThat(report(SKEWED, "rank", 0, "held", new int[2][0]).refused(422))
                .contains("held is for delivery OBSERVED");
        assertThat(api.get(path + "/layers").refused(409)).contains("only OBSERVED");
        rearrange(SKEWED);
        assertThat(declare("delivery", "OBSERVED").refused(409)).contains("delete it");

        api.delete("/jobs/" + job).ok();
        observe().ok();
        assertThat(report(SKEWED, "held", new int[2][0]).refused(422)).contains("name it in `rank`");
        assertThat(report(SKEWED, "rank", 0, "held", new int[1][0]).refused(422))
                .contains("held has 1 row");
        assertThat(report(SKEWED, "rank", 0, "held", new int[][] {{0}, {8}}).refused(422))
                .contains("names expert 8");
        assertThat(report(SKEWED, "rank", 0, "held", new int[][] {{0, 1, 2, 3}, {}})
                        .refused(422))
                .contains("up to 3 experts");
    }
}

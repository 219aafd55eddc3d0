package dev.ballast.experts.web;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.experts.ExpertServerTest;
import dev.ballast.experts.planner.Routing;
import dev.ballast.experts.rules.loads.RoutingSamples;
import dev.ballast.experts.store.ExpertStore;
import dev.ballast.experts.store.ExpertWriter;
import dev.ballast.testing.Api;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import tools.jackson.databind.JsonNode;

class JobRoutingTest extends ExpertServerTest {
    /** Each token picks a pair of experts that start on different nodes. The first layer is dense. */
    private static String pairs(int tokens) {
        return Api.JSON.writeValueAsString(Map.of(
                "routed_experts",
                IntStream.range(0, tokens)
                        .mapToObj(token -> new int[][] {{token % 4, token % 4 + 4}, {token % 4, 7 - token % 4}})
                        .toList()));
    }

    private JsonNode sample() {
        return api.get(path + "/routing").ok();
    }

    private void declareTimed(Object... more) {
        Map<String, Object> costs = fields(
                "exchange",
                "NODE",
                "expertRead",
                1,
                "expertPick",
                0.01,
                "computeFixed",
                1,
                "networkToken",
                1,
                "linkToken",
                0.01,
                "exchangeFixed",
                1);
        declare(Stream.concat(
                                Stream.of(
                                        "layers",
                                        3,
                                        "denseLayers",
                                        List.of(0),
                                        "slots",
                                        8,
                                        "nodes",
                                        2,
                                        "delivery",
                                        "IMMEDIATE",
                                        "costs",
                                        costs,
                                        "batch",
                                        64,
                                        "picks",
                                        2),
                                Stream.of(more))
                        .toArray())
                .ok();
    }

    @Test
    void aPickOfAZeroExpertIsTakenAndCountsForNoExpert() {
        String tokens = "[[[0, 9], [1, 2]], [[3, 8], [1, 9]], [[3, 4], [5, 6]]]";
        declareTimed();
        api.post(path + "/routing?batch=3", tokens).refused(422);

        declareTimed("zeroExperts", 2);
        api.post(path + "/routing?batch=3", tokens).ok();
        assertThat(api.get(path + "/loads").ok().at("/window/tokens").asInt()).isEqualTo(9);
    }

    @Test
    void anAutomaticTriggerTakesAPlanThatSavesTimeThoughItGainsNoBalance() {
        declareTimed("trigger", "AUTO", "minTokens", 1);
        Api keyed = api.with("Idempotency-Key", "once");
        keyed.post(path + "/routing?batch=64", pairs(256)).ok();
        assertThat(keyed.post(path + "/routing?batch=64", pairs(256))
                        .ok()
                        .get("tokens")
                        .asInt())
                .isEqualTo(256);
        time.pass(Duration.ofSeconds(1));
        time.awaitPlans();

        JsonNode done = api.get(path).ok().get("rearrangement");
        assertThat(done.get("balanceAfter").asDouble())
                .isLessThanOrEqualTo(done.get("balanceBefore").asDouble());
        assertThat(done.at("/timeAfter/total").asDouble())
                .isLessThan(0.8 * done.at("/timeBefore/total").asDouble());
        assertThat(sample().at("/cost/hops").asDouble()).isEqualTo(0.5);
        assertThat(sample().get("time")).isEqualTo(done.get("timeAfter"));
        assertThat(live()[0]).containsExactly(0, 1, 2, 3, 4, 5, 6, 7);
        assertThat(api.delete(path + "/routing").status()).isEqualTo(204);
        assertThat(sample().get("tokens").asInt()).isZero();
    }

    @Test
    void aSampleThatTheTrafficHasLeftBehindIsNotPlannedFrom(@Autowired ExpertStore store) {
        declareTimed();
        assertThat(api.post(path + "/routing?batch=64", pairs(256))
                        .ok()
                        .get("stale")
                        .asBoolean())
                .isFalse();
        report(SKEWED).ok();

        assertThat(sample().get("drift").asDouble()).isGreaterThan(0.4);
        assertThat(store.read(job, RoutingSamples::current)).isEmpty();
        assertThat(api.post(path + "/routing?batch=64", pairs(64))
                        .ok()
                        .get("tokens")
                        .asInt())
                .isEqualTo(64);
    }

    @Test
    void aSampleIsShownWhileAnExpertIsLost() {
        declare("slots", 12, "delivery", "ENGINE").ok();
        int[] lost = {0, 1, 2, -1, -1, -1, 6, 7, 0, 1, 2, 3};
        api.put(
                        path + "/replicas/a/cycles/1",
                        fields("placement", List.of(lost, lost), "counts", SKEWED, "deadRanks", List.of(1)))
                .ok();

        assertThat(api.post(path + "/routing?batch=4", pairs(4))
                        .ok()
                        .get("cost")
                        .isNull())
                .isTrue();
        assertThat(api.get("//console/jobs/" + job + "/experts").status()).isEqualTo(200);
    }

    @Test
    void costsThatAreGivenInPartAreRefused() {
        assertThat(declare("hardware", "h100").refused(422)).contains("the backend is not known");
        assertThat(declare("hardware", "abacus", "delivery", "ENGINE").refused(422))
                .contains("abacus", "h100");
        assertThat(declare("dispatch", "TABLE", "delivery", "OBSERVED").refused(422))
                .contains("takes no dispatch TABLE");
    }

    @Test
    void ranksAreToldTheirOwnRowOfATable() {
        declare("dispatch", "TABLE").ok();
        long id = rearrange(SKEWED);
        JsonNode told = instruction(2).at("/layers/0/table");
        ackAll(id, "STAGED", 0, 1, 2, 3);

        assertThat(told).hasSize(8).isEqualTo(api.get(path + "/placement").ok().at("/table/0/2"));
    }

    @Test
    void theSampleIsBoundedAndMustFitTheModel(@Autowired ExpertWriter writer) {
        declare().ok();
        Routing large = new Routing(2, 2, new short[3 << 20], 1 << 10);
        writer.change(job, sampled -> RoutingSamples.add(sampled, large));
        assertThat(writer.change(job, sampled -> RoutingSamples.add(sampled, large))
                        .experts())
                .hasSize(1 << 22);
        api.delete("/jobs/" + job);
        declare("layers", 5).ok();
        assertThat(api.post(path + "/routing?batch=4", pairs(4)).refused(422)).contains("the model has 5 layers");
    }

    @Test
    void aPartOfAWindowGivesNoBalance() {
        declare("delivery", "IMMEDIATE").ok();
        report(SKEWED, "rank", 0).ok();
        assertThat(api.get(path).ok().get("balance").isNull()).isTrue();
        rearrange(SKEWED);
        JsonNode whole = api.get(path).ok().get("balance");
        report(new long[][] {{1, 1, 1, 1, 1, 1, 1, 1}}, "layer", 1).ok();
        assertThat(api.get(path).ok().get("balance")).isEqualTo(whole);
    }
}

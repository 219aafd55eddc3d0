package dev.ballast.experts.web;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.experts.ExpertServerTest;
import dev.ballast.experts.planner.Routing;
import dev.ballast.experts.rules.loads.RoutingSamples;
import dev.ballast.experts.store.ExpertWriter;
import dev.ballast.testing.Api;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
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

    @Test
    void aJobPlansFromItsSampleAndKeepsATokensExpertsTogether() {
        declare("layers", 3, "denseLayers", List.of(0), "slots", 8, "nodes", 2, "delivery", "IMMEDIATE")
                .ok();
        Api keyed = api.with("Idempotency-Key", "once");
        keyed.post(path + "/routing?batch=64", pairs(256)).ok();
        JsonNode before = keyed.post(path + "/routing?batch=64", pairs(256)).ok();
        assertThat(before.get("tokens").asInt()).isEqualTo(256);

        assertThat(trigger().ok().get("state").asString()).isEqualTo("DONE");
        assertThat(live()[0]).containsExactly(0, 1, 2, 3, 4, 5, 6, 7);
        assertThat(api.delete(path + "/routing").status()).isEqualTo(204);
        assertThat(sample().get("tokens").asInt()).isZero();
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

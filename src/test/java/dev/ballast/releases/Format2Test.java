package dev.ballast.releases;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.test.context.DynamicPropertyRegistry;
import org.springframework.test.context.DynamicPropertySource;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

class Format2Test extends ReleasedFormatTest {
    @DynamicPropertySource
    static void store(DynamicPropertyRegistry settings) throws Exception {
        open(2, "16", settings);
    }

    @Test
    @Order(1)
    void everyRouteAnswersAsTheReleaseDid() throws Exception {
        assertRoutesAnswerAsIn(2, replies -> {
            // Step cost gave way to time, as CHANGELOG.md says.
            replies.findParents("hopCost").forEach(settings -> ((ObjectNode) settings).remove("hopCost"));
            replies.findParents("stepCost").forEach(figures -> ((ObjectNode) figures).remove("stepCost"));
            // Engines ignored the defaults for ranks, and keep their pace under their own.
            Stream.of("fleet", "shadow")
                    .forEach(job -> ((ObjectNode)
                                    replies.get("/jobs/" + job + "/experts").get("settings"))
                            .put("minTokens", 0)
                            .put("minGain", 0.005)
                            .put("coolDown", "0s"));
            // These count up to the present.
            ((ObjectNode) replies.get("/jobs/supervised/roster")).remove("goodput");
            ((ObjectNode) replies.get("/jobs/supervised/roster/generations").at("/items/0")).remove("goodput");
        });
    }

    @Order(1)
    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            document from roster_record where kind = 'HEAD'        | roster.store.RosterStore$Head
            document from roster_record where kind = 'GENERATION'  | roster.rules.generations.Generation
            settings from expert_job                               | experts.rules.ExpertSettings
            figures from rearrangement                             | experts.rules.rearrangement.Figures
            document from engine_replica                           | experts.delivery.engine.Replica
            settings from federation                               | federation.rules.FederationSettings
            rationale from federation_round                        | federation.rules.Rationale
            """)
    void everyKindOfDocumentIsReadWhole(String column, String type) throws Exception {
        assertDocumentsAreReadWhole(column, type);
    }

    @Test
    void aReplicaGetsItsStoredAnswerAgainAndThenFinishesItsMove() {
        String cycles = "/jobs/fleet/experts/replicas/b/cycles/";
        int[] startUp = {0, 1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 3};
        JsonNode again = api.put(cycles + 1, cycle(List.of(startUp, startUp))).ok();
        api.put(cycles + 2, cycle(again.get("placement"))).ok();

        assertThat(again.get("moves").asInt()).isEqualTo(12);
        assertThat(api.get("/jobs/fleet/experts/rearrangements/2")
                        .ok()
                        .get("state")
                        .asString())
                .isEqualTo("DONE");
    }

    @Test
    void aSupervisedRunGoesOnToItsEnd() {
        String roster = "/jobs/supervised/roster";
        for (String member : List.of("w0", "w1")) {
            api.post(roster + "/members/" + member + "/heartbeat", Map.of("step", 12))
                    .ok();
            api.delete(roster + "/members/" + member + "?exitStatus=0").ok();
        }

        JsonNode ended = api.get(roster).ok();
        assertThat(ended.get("outcome").asString()).isEqualTo("SUCCEEDED");
        assertThat(ended.at("/goodput/lostSeconds/CRASH").asDouble()).isGreaterThan(7);
    }

    @Test
    void asynchronousRoundsGoOnFromTheModelThatTheyWaitedFor() {
        String federation = "/jobs/asynchronous/federation";
        JsonNode after = api.put(federation + "/rounds/2/model", Map.of("uri", "models/2"))
                .ok();
        JsonNode job = api.send("PATCH", federation, Map.of("rounds", 9)).ok();

        assertThat(after.get("counted").asInt()).isEqualTo(2);
        assertThat(job.get("state").asString()).isEqualTo("RUNNING");
        assertThat(job.get("waitingFor")).hasSize(3);
        assertThat(job.at("/settings/adaptIterations").asBoolean()).isTrue();
    }

    private static Map<String, Object> cycle(Object placement) {
        long[][] counts = {{9000, 7000, 1000, 500, 400, 300, 200, 100}, {100, 200, 300, 400, 500, 1000, 7000, 9000}};
        return Map.of("incarnation", "b-1", "placement", placement, "counts", counts);
    }
}

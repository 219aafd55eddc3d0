package dev.ballast.releases;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.test.context.DynamicPropertyRegistry;
import org.springframework.test.context.DynamicPropertySource;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

class Format1Test extends ReleasedFormatTest {
    private static final long[][] COUNTS = {
        {9000, 7000, 1000, 500, 400, 300, 200, 100}, {100, 200, 300, 400, 500, 1000, 7000, 9000}
    };

    @DynamicPropertySource
    static void store(DynamicPropertyRegistry settings) throws Exception {
        open(1, "8", settings);
    }

    @Test
    @Order(1)
    void everyRouteAnswersAsTheReleaseDid() throws Exception {
        assertRoutesAnswerAsIn(1, replies -> {
            // The release gave a balance for a window that some ranks and layers were missing from.
            replies.valueStream()
                    .filter(reply -> reply.has("balance")
                            && !reply.at("/window/missingRanks").isEmpty()
                            && reply.at("/window/tokens").asLong() > 0)
                    .forEach(status -> ((ObjectNode) status).remove("balance"));
            // It showed a job that was left to Paddle's launchers as running for ever.
            ((ObjectNode) replies.get("/jobs/launched/roster")).put("state", "HANDED_OFF");
        });
    }

    @Order(1)
    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            settings from expert_job                               | experts.rules.ExpertSettings
            figures from rearrangement                             | experts.rules.rearrangement.Figures
            transitions from rearrangement                         | experts.rules.rearrangement.Transition
            curve from rearrangement_plan                          | experts.planner.CurvePoint
            settings from fastdeploy_link                          | experts.delivery.fastdeploy.DeploymentSettings
            credentials from fastdeploy_link                       | experts.delivery.fastdeploy.Credentials
            round from fastdeploy_link                             | experts.delivery.fastdeploy.ReloadProgress
            document from roster_record where kind = 'HEAD'        | roster.store.RosterStore$Head
            document from roster_record where kind = 'SPEC'        | roster.rules.RosterSettings
            document from roster_record where kind = 'GENERATION'  | roster.rules.generations.Generation
            document from roster_record where kind = 'MEMBER' | roster.rules.members.Member
            settings from federation                               | federation.rules.FederationSettings
            pacer from federation                                  | federation.selection.Pacer
            rationale from federation_round                        | federation.rules.Rationale
            result from federation_assignment where round = 1      | federation.rules.TrainingResult
            labels from federation_client where labels <> ''       | federation.store.ClientRows$StoredLabels
            topology from host                                     | binding.Host$Topology
            bindings from host                                     | binding.BindingView
            """)
    void everyKindOfDocumentIsReadWhole(String column, String type) throws Exception {
        assertDocumentsAreReadWhole(column, type);
    }

    @Test
    void retriesOfWhatTheReleaseTookCountOnce() {
        String job = "/jobs/staging/experts";
        Map<String, Object> reading =
                Map.of("counts", COUNTS, "rank", 0, "sequence", 3, "incarnation", "b", "counters", "CUMULATIVE");
        JsonNode keyed = api.with("Idempotency-Key", "report")
                .post(job + "/loads", Map.of("counts", COUNTS, "rank", 1))
                .ok();
        JsonNode trigger = api.with("Idempotency-Key", "second")
                .post(job + "/rearrangements", Map.of("mode", "REPLAN"))
                .ok();
        JsonNode round = api.with("Idempotency-Key", "round")
                .post("/jobs/framework/federation/rounds", Map.of("candidates", List.of("a", "b", "c")))
                .ok();

        assertThat(api.post(job + "/loads", reading).ok().get("counted").asBoolean())
                .isFalse();
        assertThat(keyed.get("counted").asBoolean()).isFalse();
        assertThat(trigger.get("id").asInt()).isEqualTo(3);
        assertThat(round.at("/round/number").asInt()).isOne();
        api.put(job + "/ranks/0", Map.of("incarnation", "a")).refused(409);
    }

    @Test
    void theRearrangementInFlightRunsToItsEnd() {
        String path = "/jobs/staging/experts/rearrangements/3";
        api.post(path + "/acks", Map.of("rank", 2, "phase", "STAGED", "step", 20))
                .ok();
        JsonNode verdict =
                api.post(path + "/acks", Map.of("rank", 3, "phase", "STAGED")).ok();
        for (int rank = 0; rank < 4; rank++) {
            api.post(path + "/acks", Map.of("rank", rank, "phase", "SWITCHED")).ok();
        }

        assertThat(verdict.get("atStep").asInt()).isEqualTo(50);
        assertThat(api.get(path).ok().get("reason").asString()).isEqualTo("all ranks have switched");
    }
}

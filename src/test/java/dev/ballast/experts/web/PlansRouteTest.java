package dev.ballast.experts.web;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.experts.formats.RoutedTokens;
import dev.ballast.experts.formats.loads.LoadFiles;
import dev.ballast.experts.formats.loads.LoadTrace;
import dev.ballast.experts.offline.OfflinePlan;
import dev.ballast.experts.offline.PlanInput;
import dev.ballast.experts.offline.PlanOptions;
import dev.ballast.experts.offline.PlanReport;
import dev.ballast.experts.offline.Replay;
import dev.ballast.experts.planner.Planner;
import dev.ballast.testing.Api;
import dev.ballast.testing.ServerTest;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.beans.factory.annotation.Autowired;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

class PlansRouteTest extends ServerTest {
    private static final String LOADS = "[[900, 700, 100, 50, 40, 30, 20, 10]]";
    private static final String COSTS = """
            {"exchange": "PICK", "expertRead": 11.3, "expertPick": 0.5, "computeFixed": 20, "networkToken": 0.47,
             "linkToken": 0.11, "exchangeFixed": 47}""";
    private static final String CSV = "900;700;100;50;40;30;20;10\r\n";

    @Autowired
    private JsonMapper json;

    @Test
    void aDocumentAndAnUploadGetThePlanThatTheCommandMakes() {
        PlanReport report = new OfflinePlan(
                        PlanInput.of(LoadFiles.read(CSV.getBytes(StandardCharsets.UTF_8)), null, PlanOptions.of(4, 12)),
                        new Planner(2),
                        OfflinePlan.Progress.NONE)
                .report();
        JsonNode expected = Api.JSON.readTree(report.json());
        assertThat(api.post("/plans", "{\"ranks\": 4, \"slots\": 12, \"loads\": " + LOADS + "}")
                        .ok())
                .isEqualTo(expected);
        assertThat(api.post("/plans?ranks=4&slots=12", LOADS).ok()).isEqualTo(expected);
        assertThat(api.with("Content-Type", "text/csv")
                        .post("/plans?ranks=4&slots=12", CSV)
                        .ok())
                .isEqualTo(expected);
    }

    @Test
    void theReplyHasExactlyTheFieldsOfItsSchema() {
        JsonNode reply = api.post("/plans", """
                {"ranks": 4, "slots": 12, "loads": %s, "from": [[0, 1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 3]],
                 "deadRanks": [1], "denseLayers": [0], "expertBytes": 5000000000, "spareSlotCurve": true,
                 "dispatch": "TABLE", "batch": 64, "picks": 2, "costs": %s}
                """.formatted(LOADS, COSTS)).ok();
        assertThat(List.of("curve", "sizing", "fromDisk", "table", "time", "costs"))
                .allSatisfy(list -> assertThat(reply.get(list)).isNotEmpty());
        assertThat(json.readTree(json.writeValueAsString(json.treeToValue(reply, PlanReport.class))))
                .isEqualTo(reply);
    }

    @Test
    void theSchemaOfADocumentHasTheOptionsBesideTheFiles() {
        JsonNode fields = api.get("//v3/api-docs").ok().at("/components/schemas/PlanBody/properties");
        assertThat(fields.propertyNames()).containsAll(PlanOptions.names()).contains("loads", "model");
        assertThat(fields.at("/routing/description").asString()).startsWith("In place of loads");
    }

    @Test
    void costsComeInADocumentOrInTheQuery() {
        JsonNode plan = api.post("/plans", """
                {"ranks": 4, "slots": 12, "batch": 64, "picks": 2, "loads": %s, "costs": %s}
                """.formatted(LOADS, COSTS)).ok();
        String query = "/plans?ranks=4&slots=12&batch=64&picks=2&costs=";

        assertThat(plan.at("/time/total").asDouble())
                .isBetween(
                        plan.get("timeBound").asDouble(),
                        plan.at("/timeBefore/total").asDouble());
        assertThat(api.post(query + URLEncoder.encode(COSTS, StandardCharsets.UTF_8), LOADS)
                        .ok())
                .isEqualTo(plan);
        assertThat(api.post(query + "%7B%7D", LOADS).refused(422)).contains("the costs have no exchange");
    }

    @Test
    void routingComesAsAnUploadOrInADocument() {
        String ids = json.writeValueAsString(RoutedTokens.generate(200, 2, 0));
        String query = "?ranks=4&slots=20&nodes=2&routing=true&experts=16&batch=50&dispatch=nearest";
        JsonNode uploaded = api.post("/plans" + query, ids).ok();
        assertThat(uploaded.get("dispatch").asString()).isEqualTo("NEAREST");
        assertThat(uploaded.at("/heldOut/hops").asDouble()).isBetween(0.1, 1.0);
        assertThat(api.post("/plans", """
                {"routing": %s, "ranks": 4, "slots": 20, "nodes": 2, "experts": 16, "batch": 50,
                 "dispatch": "nearest"}
                """.formatted(ids)).ok()).isEqualTo(uploaded);
        api.post("/plans", "{\"ranks\": 4, \"slots\": 16, \"loads\": " + ids + "}")
                .refused(422);
    }

    @Test
    void aReplayMovesWhatAJobWould() {
        Random random = new Random(7);
        List<long[][]> windows = Stream.generate(
                        () -> new long[][] {random.longs(16, 1, 900).toArray()})
                .limit(6)
                .toList();
        Replay replay = Replay.of(
                PlanInput.of(LoadTrace.of(windows), null, PlanOptions.of(4, 20)),
                1,
                new Planner(1),
                OfflinePlan.Progress.NONE);
        String experts = "/jobs/" + job + "/experts";
        api.put(
                        experts,
                        Map.of(
                                "layers",
                                1,
                                "experts",
                                16,
                                "ranks",
                                4,
                                "slots",
                                20,
                                "trigger",
                                "MANUAL",
                                "delivery",
                                "IMMEDIATE"))
                .ok();
        for (int round = 0; round < replay.rounds().size(); round++) {
            api.post(experts + "/loads", Map.of("counts", windows.get(round))).ok();
            JsonNode change = api.post(experts + "/rearrangements", Map.of("dryRun", false))
                    .ok();
            assertThat(change.get("moves").asInt())
                    .isEqualTo(replay.rounds().get(round).moves());
            assertThat(change.get("balanceAfter").asDouble())
                    .isEqualTo(replay.rounds().get(round).balanceSeen());
        }
    }

    @Test
    void anEnginesFileComesWithItsMediaType() {
        Api.Reply reply = api.post("/plans?ranks=4&slots=12&denseLayers=0,1&format=trtllm", LOADS);
        assertThat(reply.headers().firstValue("Content-Type")).contains("application/yaml");
        assertThat(reply.text()).startsWith("num_slots: 12\n").contains("\n  2: [");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            ``                               | {"ranks": 2, "slots": 2}                             | 422 | loads is required
            ``                               | null                                                 | 422 | loads is required
            ``                               | {"slots": 2, "loads": [[1, 2]]}                      | 422 | ranks is required
            ``                               | {"ranks": 2, "slots": 2, "loads": [[1, -2]]}         | 422 | loads[0][1] is -2
            ``                               | {"ranks": 2, "slots": 2, "loads": [[1, 2]], "x": 1}  | 400 | x is not a field
            ``                               | {"ranks": 2, "slots": 2, "loads": [[1, 2             | 400 | cannot be read
            ``                               | {"ranks": 2, "slots": 2, "loads": [1, 2], "from": 7} | 422 | must be an object
            ``                               | {"ranks": 2, "slots": 2, "loads": [[1, 2]], "costs": {"exchange": "NONE", "expertRead": 1}} | 400 | costs.expertPick
            ``                               | {"ranks": "two", "slots": 2, "loads": [[1, 2]]}      | 400 | ranks
            ?ranks=2&slots=2&hardware=h9     | [[1, 2]]                                             | 422 | h100
            ?ranks=2                         | [[1, 2]]                                             | 422 | slots is required
            ?ranks=two&slots=2               | [[1, 2]]                                             | 422 | ranks is 'two'
            ?ranks=2&slots=2&max-moves=1     | [[1, 2]]                                             | 400 | 'max-moves' is not a parameter
            ?ranks=2&slots=2&deadRanks=0,,1  | [[1, 2]]                                             | 422 | deadRanks has an empty item
            ?ranks=2&slots=2&format=xml      | [[1, 2]]                                             | 422 | not a placement format
            ?ranks=2&slots=2                 | ``                                                   | 422 | the file is empty
            """)
    void aBadQuestionIsRefused(String query, String body, int status, String cause) {
        assertThat(api.post("/plans" + query, body).refused(status)).contains(cause);
    }

    @Test
    void curlsDefaultTypeIsRefusedWithTheCure() {
        Api.Reply reply =
                api.with("Content-Type", "application/x-www-form-urlencoded").post("/plans?ranks=4&slots=12", LOADS);
        assertThat(reply.refused(415)).contains("application/octet-stream");
    }
}

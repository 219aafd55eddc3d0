package dev.ballast.releases;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.ballast.BallastServer;
import dev.ballast.platform.store.Documents;
import dev.ballast.platform.timers.TimerHandler;
import dev.ballast.roster.rules.members.Protocol;
import dev.ballast.roster.store.StoredProtocol;
import dev.ballast.testing.Api;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.test.web.server.LocalServerPort;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.test.annotation.DirtiesContext;
import org.springframework.test.context.DynamicPropertyRegistry;
import org.springframework.test.context.DynamicPropertySource;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Opens a store that format version 1 wrote, reads all of it back, and then carries on with its jobs. */
@Tag("server")
@DirtiesContext
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
@SpringBootTest(
        classes = BallastServer.class,
        webEnvironment = SpringBootTest.WebEnvironment.RANDOM_PORT,
        properties = {
            "ballast.paddle.port=0",
            "ballast.retention.idempotency-keys=36500d",
            "ballast.binding.retention=36500d",
            "logging.level.dev.ballast=warn"
        })
class ReleasedStoreTest {
    private static final Path RELEASE = Path.of("src/test/resources/releases/1");
    private static final long[][] COUNTS = {
        {9000, 7000, 1000, 500, 400, 300, 200, 100}, {100, 200, 300, 400, 500, 1000, 7000, 9000}
    };

    @Autowired
    private JdbcTemplate jdbc;

    @Autowired
    private StoredProtocol protocol;

    private Api api;

    @DynamicPropertySource
    static void store(DynamicPropertyRegistry settings) throws Exception {
        ReleasedStore.open(RELEASE.resolve("store.zip"), "8").forEach((name, value) -> settings.add(name, () -> value));
    }

    @BeforeEach
    void connect(@LocalServerPort int port) {
        api = new Api(port);
    }

    @Test
    @Order(1)
    void everyRouteAnswersAsTheReleaseDid() throws Exception {
        JsonNode replies = Api.JSON.readTree(Files.readString(RELEASE.resolve("replies.json")));
        // The release gave a balance for a window that some ranks and layers were missing from.
        replies.valueStream()
                .filter(reply -> reply.has("balance")
                        && !reply.at("/window/missingRanks").isEmpty()
                        && reply.at("/window/tokens").asLong() > 0)
                .forEach(status -> ((ObjectNode) status).remove("balance"));

        assertThat(replies.properties())
                .hasSizeGreaterThan(50)
                .allSatisfy(reply -> assertHolds(api.get(reply.getKey()).ok(), reply.getValue(), reply.getKey()));
    }

    /** A renamed field would read as zero, and so be missing from what is written back. */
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
        Class<?> record = Class.forName("dev.ballast." + type);
        List<JsonNode> documents = jdbc.queryForList("select " + column, String.class).stream()
                .filter(text -> text != null)
                .map(Api.JSON::readTree)
                .flatMap(json -> json.isArray() ? json.valueStream() : List.of(json).stream())
                .toList();

        assertThat(documents).isNotEmpty().allSatisfy(stored -> {
            String again = Documents.write(
                    Documents.reader(record, Protocol.class, protocol.type()).readValue(stored));
            assertHolds(Api.JSON.readTree(again), stored, column);
        });
    }

    @Test
    @Order(1)
    void everyKindOfTimerHasItsHandler(@Autowired List<TimerHandler> handlers, @Autowired TimerHandler.Group group) {
        assertThat(jdbc.queryForList("select distinct kind from lease", String.class))
                .hasSizeGreaterThan(9)
                .isSubsetOf(Stream.concat(handlers.stream(), group.handlers().stream())
                        .map(TimerHandler::kind)
                        .toList());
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

    /** Later releases may add fields. */
    private static void assertHolds(JsonNode actual, JsonNode released, String where) {
        if (released.isObject()) {
            released.forEachEntry((name, value) -> assertHolds(actual.path(name), value, where + " ." + name));
        } else if (released.isArray() && released.size() == actual.size()) {
            for (int index = 0; index < released.size(); index++) {
                assertHolds(actual.get(index), released.get(index), where + "[" + index + "]");
            }
        } else if (released.isDouble() && actual.isDouble()) {
            // A sum in another order may differ in its last bit.
            assertThat(actual.asDouble()).as(where).isCloseTo(released.asDouble(), withinPercentage(1e-12));
        } else {
            assertThat(actual).as(where).isEqualTo(released);
        }
    }
}

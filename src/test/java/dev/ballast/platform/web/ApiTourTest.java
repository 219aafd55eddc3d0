package dev.ballast.platform.web;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ballast.BallastServer;
import dev.ballast.experts.delivery.fastdeploy.SimulatedDeployment;
import dev.ballast.testing.Api;
import dev.ballast.testing.TestTime;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.test.web.server.LocalServerPort;
import org.springframework.context.annotation.Import;
import org.springframework.test.annotation.DirtiesContext;
import org.springframework.test.context.DynamicPropertyRegistry;
import org.springframework.test.context.DynamicPropertySource;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Sends the examples of the served document as a person at Swagger UI would. Their ids need a server of its own. */
@DirtiesContext
@SpringBootTest(
        classes = BallastServer.class,
        webEnvironment = SpringBootTest.WebEnvironment.RANDOM_PORT,
        properties = {"ballast.paddle.port=0", "logging.level.dev.ballast=warn"})
@Import(TestTime.Beans.class)
class ApiTourTest {
    private static final Duration READING_TIME = Duration.ofMinutes(1);

    @AutoClose
    private final SimulatedDeployment fastDeploy = new SimulatedDeployment();

    /** The last reply of each operation. */
    private final Map<String, Api.Reply> replies = new HashMap<>();

    @Autowired
    private TestTime time;

    private Api api;

    @DynamicPropertySource
    static void store(DynamicPropertyRegistry settings) throws IOException {
        settings.add("ballast.data-dir", Files.createTempDirectory(Path.of("target"), "store")::toString);
    }

    @Test
    void theExamplesTakeEachFeatureFromStartToEnd(@LocalServerPort int port) {
        api = new Api(port);
        List<DocumentedRoute> routes =
                DocumentedRoute.all(api.get("//v3/api-docs").ok());
        assertThat(routes)
                .filteredOn(route -> !route.operation().has(ApiTour.ORDER))
                .as("routes that need a request in src/test/resources/api-tour.yml, where a user would meet them")
                .isEmpty();

        for (DocumentedRoute route : routes) {
            route.requests().forEach(request -> send(route, request));
        }

        theJobWasCreatedAndDeleted();
        everyDeliveryRearranged();
        theWorkersFinished();
        bothFederationsFinished();
        theHostAndTheTokenCameAndWent();
    }

    private void send(DocumentedRoute route, DocumentedRoute.Request request) {
        time.pass(READING_TIME);
        JsonNode body = request.body().deepCopy();
        playFastDeploy(route, body);
        Api.Reply reply = api.send(route.method(), "/" + request.address(), body.isMissingNode() ? null : body);
        assertThat(reply.status())
                .as("%s %s: %s", route.method(), request.address(), reply.text())
                .isBetween(200, 299);
        replies.put(route.id(), reply);
    }

    /** Does what that group asks of its reader: to name a deployment of their own, and to wait until it has staged. */
    private void playFastDeploy(DocumentedRoute route, JsonNode body) {
        if (route.id().equals("fastDeployConnect")) {
            ((ObjectNode) body)
                    .putPOJO("instances", fastDeploy.addresses())
                    .put("password", SimulatedDeployment.PASSWORD);
            fastDeploy.serve(
                    new long[][] {{9000, 7000, 100, 50, 40, 30, 20, 10}, {10, 20, 30, 40, 50, 100, 7000, 9000}});
        } else if (route.id().equals("fastDeployReleaseSwitch")) {
            passTimeUntil(fastDeploy::isStaging);
            fastDeploy.staged();
            passTimeUntil(() ->
                    get("/jobs/fastdeploy/experts/fastdeploy").get("switchHeld").asBoolean());
        }
    }

    private void theJobWasCreatedAndDeleted() {
        assertThat(shown("jobList", "/items/0/labels/team")).isEqualTo("search");
        assertThat(get("/events?after=0").findValuesAsString("type")).contains("JOB_DELETED");
    }

    private void everyDeliveryRearranged() {
        assertThat(shown("rankInstruction", "/action")).isEqualTo("STAGE");
        assertThat(shown("expertsPlacement", "/version")).isEqualTo("2");
        assertThat(rearrangements("example")).containsExactly("CANCELLED", "DONE");
        assertThat(shown("routingShow", "/tokens")).isEqualTo("2");
        assertThat(shown("observedOffers", "/offers/0/rearrangement")).isEqualTo("2");
        assertThat(rearrangements("relayed")).containsExactly("DONE");
        assertThat(shown("replicaAnswer", "/moves")).isEqualTo("0");
        assertThat(rearrangements("decode")).containsExactly("CANCELLED", "DONE");
        assertThat(get("/jobs/decode/experts/replicas")).isEmpty();
        passTimeUntil(() -> rearrangements("fastdeploy").contains("DONE"));
    }

    private void theWorkersFinished() {
        assertThat(replies.get("collectiveShow").json().get("result")).hasToString("[800,0.75]");
        assertThat(replies.get("rosterGenerations").json().get("items")).hasSize(5);
        assertThat(get("/jobs/example/roster").get("outcome").asString()).isEqualTo("SUCCEEDED");
    }

    private void bothFederationsFinished() {
        assertThat(shown("federatedClientStrategy", "/nextState")).isEqualTo("JOIN");
        assertThat(shown("modelAggregation", "/round")).isEqualTo("1");
        for (String job : List.of("example", "flower")) {
            JsonNode federation = get("/jobs/" + job + "/federation");
            assertThat(federation.get("state").asString()).as(job).isEqualTo("FINISHED");
            assertThat(federation.get("completedRounds").asInt()).as(job).isEqualTo(1);
        }
    }

    private void theHostAndTheTokenCameAndWent() {
        assertThat(shown("hostShow", "/bindings/0/cpus")).isEqualTo("24-47");
        assertThat(get("/hosts").get("items")).isEmpty();
        assertThat(shown("jobTokenList", "/items/0/description")).isEqualTo("trainers");
        assertThat(get("/jobs/example/tokens").get("items")).isEmpty();
    }

    private void passTimeUntil(BooleanSupplier condition) {
        await().atMost(Duration.ofMinutes(1)).until(() -> {
            time.pass(Duration.ofSeconds(10));
            return condition.getAsBoolean();
        });
    }

    /** The states of a job's rearrangements, newest first. */
    private List<String> rearrangements(String job) {
        return get("/jobs/" + job + "/experts/rearrangements")
                .get("items")
                .valueStream()
                .map(each -> each.get("state").asString())
                .toList();
    }

    private String shown(String operation, String pointer) {
        return replies.get(operation).json().at(pointer).asString();
    }

    private JsonNode get(String path) {
        return api.get(path).ok();
    }
}

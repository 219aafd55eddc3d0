package dev.ballast.roster.paddle.wire;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import dev.ballast.testing.Api;
import dev.ballast.testing.BallastProcess;
import io.zonky.test.db.postgres.embedded.EmbeddedPostgres;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;

/** The Paddle ports of two replicas that demand tokens. */
class PaddleReplicasIT {
    private static final String OPERATOR = "operator-token-of-the-paddle-port-test";

    @Test
    void eitherReplicaServesAJobsTokenAndNeitherShowsIt(@TempDir Path folder) throws IOException {
        int[] ports = {BallastProcess.freePort(), BallastProcess.freePort()};
        try (EmbeddedPostgres postgres = EmbeddedPostgres.builder()
                        .setPGStartupWait(Duration.ofMinutes(1))
                        .start();
                BallastProcess first = replica(folder, postgres, ports[0]);
                BallastProcess second = replica(folder, postgres, ports[1])) {
            CompletableFuture<?> firstUp = CompletableFuture.runAsync(
                    () -> assertThatCode(first::start).doesNotThrowAnyException());
            second.start();
            firstUp.join();
            Api operator = first.api().with("Authorization", "Bearer " + OPERATOR);
            operator.put("/jobs/j", "{}").ok();
            String token = tokenFrom(operator.post("/jobs/j/tokens", "{}"));
            Api one = new Api(ports[0]);
            Api other = new Api(ports[1]);

            one.post("//" + token + "/stranger/info/aaaaaa/-1", node("h1")).refused(403);
            one.post("//j/info/aaaaaa/-1", node("h1")).refused(401);
            other.put("//j+" + token.substring(0, 40) + "/g1_worker/0", "address")
                    .refused(401);
            one.post("//nnodes=2/" + token + "/j/info/aaaaaa/-1", node("h1")).ok();
            other.post("//j+nnodes=2+" + token + "/info/bbbbbb/-1", node("h2")).ok();
            // Refreshes the first launcher, in case the second was slow.
            other.post("//" + token + "/j/info/aaaaaa/-1", node("h1")).ok();
            other.post("//" + token + "/j/info/bbbbbb/-1", node("h2")).ok();
            one.get("//j/info").refused(401);
            assertThat(one.get("//" + token + "/j/info").ok().valueStream().map(JsonNode::asString))
                    .containsExactly(node("h1"), node("h2"));

            one.put("//" + token + "/j/g1_worker/0", "address").ok();
            String shown = operator.get("/jobs/j/events").text()
                    + operator.get("//actuator/prometheus").text();
            first.kill();
            assertThat(other.get("//" + token + "/j/g1_worker/0").text()).isEqualTo("address");
            assertThat(shown + first.log() + second.log())
                    .contains("The Paddle port refused")
                    .doesNotContain(token.substring(4, 30));
        }
    }

    private static BallastProcess replica(Path folder, EmbeddedPostgres postgres, int paddlePort) {
        return new BallastProcess(folder, "--ballast.paddle.port=" + paddlePort)
                .environment("SPRING_DATASOURCE_URL", postgres.getJdbcUrl("postgres", "postgres"))
                .environment("BALLAST_SECURITY_OPERATOR_TOKEN", OPERATOR);
    }

    private static String tokenFrom(Api.Reply issued) {
        return Pattern.compile("bal_\\w{40}")
                .matcher(issued.ok().toString())
                .results()
                .findFirst()
                .orElseThrow()
                .group();
    }

    private static String node(String host) {
        return "{\"candidate\": \"" + host + ":1\"}";
    }
}

package dev.ballast.roster.paddle.wire;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.roster.RosterServerTest;
import dev.ballast.testing.Api;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.beans.factory.annotation.Autowired;

/** Paddle's protocols at the wire level. The Python tests run its real clients. */
class PaddlePortTest extends RosterServerTest {
    private static final String TOKEN = "bal_" + "aB3d".repeat(10);

    private Api paddle;

    @BeforeEach
    void connectToPaddlePort(@Autowired PaddlePort port) {
        paddle = new Api(port.port());
    }

    private static String node(String pod, String host) {
        return json("{'name': '%s', 'rank': -1, 'candidate': '%s:%d'}".formatted(pod, host, 1000 + pod.charAt(0)));
    }

    private Api.Reply launch(String base, String pod, String host, int rank) {
        return paddle.post("/" + base + "/" + job + "/info/" + pod + "/" + rank, node(pod, host));
    }

    private Api.Reply launch(String pod, String host) {
        return launch("", pod, host, -1);
    }

    private Api.Reply peers() {
        return paddle.get("//" + job + "/info");
    }

    private List<String> peersAsTheLauncherSortsThem() {
        return peers().ok()
                .propertyStream()
                .sorted(Map.Entry.comparingByKey())
                .map(peer -> peer.getValue().asString())
                .toList();
    }

    @Test
    void eachPortServesOnlyItsOwnProtocols() {
        assertThat(paddle.get("//healthy").ok().get("/healthy").asString()).isEqualTo("ok");
        for (String path : List.of(
                "/jobs",
                "//actuator/health",
                "//actuator/info",
                "//v3/api-docs",
                "//swagger-ui.html",
                "//",
                "//error")) {
            assertThat(paddle.get(path).status()).as(path).isEqualTo(404);
        }
        assertThat(api.get("//healthy").status()).isEqualTo(404);
        paddle.with("Origin", "http://page.example")
                .post("//" + job + "/info/aaaaaa/-1", node("a", "h"))
                .refused(403);
        api.get("/jobs/" + job).refused(404);
    }

    @Test
    void launchersThatSortByAddressAreRankedSoWhateverTheyAskFor() {
        launch("/nnodes=2/sort_ip=true", "a", "192.0.2.10", 0).ok();
        launch("/nnodes=2/sort_ip=true", "b", "192.0.2.9", 1).ok();
        assertThat(standing("192.0.2.9")).isEqualTo("ASSIGNED 0 in 1");
    }

    @Test
    void aRerunKeepsEachHostsRank() {
        declare("{'maxWorkers': 2}");
        launch("b", "192.0.2.10").ok();
        assertThat(peers().status()).isEqualTo(404);
        launch("z", "192.0.2.9").ok();
        assertThat(peersAsTheLauncherSortsThem()).containsExactly(node("z", "192.0.2.9"), node("b", "192.0.2.10"));
        launch("c", "192.0.2.10").refused(503);
        time.pass(Duration.ofMinutes(10));
        assertThat(standing("192.0.2.10")).isEqualTo("ASSIGNED 1 in 1");
        launch("c", "192.0.2.10").ok();
        assertThat(peers().status()).isEqualTo(404);
        assertThat(concerns()).contains("launcher 0 (not here: 192.0.2.9)");
        launch("y", "192.0.2.99").ok();
        assertThat(peersAsTheLauncherSortsThem()).containsExactly(node("y", "192.0.2.99"), node("c", "192.0.2.10"));
    }

    @Test
    void theStatusAsksForASizeThatNobodyGave() {
        launch("a", "h1").ok();
        launch("b", "h1").ok();
        assertThat(concerns()).contains("number of nodes is not declared");
        assertThat(strings(status().get("present"))).containsExactly("h1", "h1@2");
        declare("{'mode': 'PS', 'maxWorkers': 2, 'servers': 2}");
        launch("a", "h1").ok();
        launch("b", "h1").ok();
        assertThat(peers().ok()).hasSize(2);
    }

    @Test
    void aLauncherThatStoppedCallingIsNotHandedOut() {
        declare("{'maxWorkers': 2}");
        launch("d", "h1").ok();
        time.pass(Duration.ofSeconds(6));
        launch("b", "h2").ok();
        assertThat(peers().status()).isEqualTo(404);
        launch("a", "h1").ok();
        launch("b", "h2").ok();
        assertThat(peersAsTheLauncherSortsThem()).containsExactly(node("a", "h1"), node("b", "h2"));
    }

    @Test
    void aSizeThatWasTooSmallIsNamedAndCanBeMended() {
        declare("{'maxWorkers': 2}");
        launch("a", "h1").ok();
        launch("b", "h2").ok();
        time.pass(Duration.ofSeconds(6));
        launch("a", "h1").ok();
        assertThat(concerns()).contains("launcher h1 asked again after a round of 2");
        launch("c", "h3").ok();
        launch("a", "h1").refused(409);
        declare("{'maxWorkers': 3}");
        launch("a", "h1").ok();
        launch("b", "h2").ok();
        launch("c", "h3").ok();
        assertThat(peers().ok()).hasSize(3);
    }

    @Test
    void theStatusShowsWhatALauncherCannot() {
        launch("/nnodes=2/" + TOKEN, "a", "h1", 1).ok();
        launch("/nnodes=2/" + TOKEN, "b", "h2", 1).refused(409);
        launch("/nnodes=3/" + TOKEN, "c", "h3", 0).refused(409);
        assertThat(concerns()).contains("h2 was refused: --rank is 1", "expects COLLECTIVE with 3 workers");
        launch("/nnodes=2/" + TOKEN, "d", "h2", 0).ok();
        assertThat(peers().ok().get("/" + job + "/info/0000001/1").asString()).isEqualTo(node("a", "h1"));
        assertThat(events() + peers().text() + status()).doesNotContain(TOKEN);
        assertThat(register("w", "{'endpoint': 'w:1'}").refused(409)).contains("cannot share");
    }

    @ParameterizedTest
    @ValueSource(strings = {"/%s/nnodes=8/j/info", "/nnodes=8/%s/j/info", "/j+nnodes=8+%s/info", "/nnodes=8/j@%s/info"})
    void theTokenAndTheSizeComeOutOfThePath(String path) {
        assertThat(PaddlePath.parse(path.replace("%s", TOKEN))).isEqualTo(new PaddlePath("/j/info", TOKEN, 8, false));
    }

    @Test
    void badBodiesAreRefused() {
        String key = "//" + job + "/info/aaaaaa/-1";
        paddle.post(key, "ok").refused(400);
        paddle.post(key, "null").refused(422);
        paddle.post(key, "x".repeat(70_000)).refused(413);
    }

    @Test
    void glooAddressesOutliveTheirDeleteButNotTheirRun() {
        String group = "//" + TOKEN + "/" + job + "/g1_worker/";
        paddle.put(group + 0, "a".repeat(136)).ok();
        assertThat(concerns()).isEqualTo("Gloo group g1_worker waits for rank 1");
        assertThat(paddle.get(group + 1).status()).isEqualTo(404);
        paddle.put(group + 1, "b".repeat(136)).ok();
        paddle.delete(group + 1).ok();
        time.pass(Duration.ofMinutes(5));
        assertThat(paddle.get(group + 1).text()).isEqualTo("b".repeat(136));
        paddle.delete(group + 0).ok();

        paddle.put(group + 0, "c".repeat(136)).ok();
        CompletableFuture<Api.Reply> early = paddle.sendAsync("GET", group + 1, null);
        assertThat(concerns()).contains("waits for rank 1");
        paddle.put(group + 1, "d".repeat(136)).ok();
        assertThat(early.join().text()).isIn("", "d".repeat(136));
        paddle.delete(group + 0).ok();
        paddle.delete(group + 1).ok();
        time.pass(Duration.ofMinutes(2));
        assertThat(paddle.get(group + 0).status()).isEqualTo(404);
    }
}

package dev.ballast.platform.store.postgres;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.testing.Api;
import dev.ballast.testing.BallastProcess;
import dev.ballast.testing.PostgresProcess;
import dev.ballast.testing.TimedReplica;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

/** Two servers on one real PostgreSQL. The last test stops one of them. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class ReplicasIT {
    /** Less than the 15 s after which a waiter reads again unasked. */
    private static final int WAKE_SECONDS = 10;

    private static final int[] PADDLE_PORTS = {BallastProcess.freePort(), BallastProcess.freePort()};

    private static PostgresProcess postgres;
    private static BallastProcess first;
    private static BallastProcess second;

    @BeforeAll
    static void start() throws IOException {
        Path folder = Files.createTempDirectory(Path.of("target"), "replicas");
        postgres = new PostgresProcess(folder).start();
        String url = "--spring.datasource.url=" + postgres.url();
        first = new BallastProcess(folder, url, "--ballast.paddle.port=" + PADDLE_PORTS[0]).launch();
        second = new BallastProcess(folder, url, "--ballast.paddle.port=" + PADDLE_PORTS[1]).launch();
        first.awaitHealth();
        second.awaitHealth();
    }

    @AfterAll
    static void stop() throws IOException {
        Stream.of(first, second).filter(Objects::nonNull).forEach(BallastProcess::close);
        postgres.close();
    }

    @Test
    @Order(1)
    void aTimerActsOnceAndWakesPollsOnBothReplicas() {
        String job = "/jobs/timed/experts";
        first.api().put(job, """
                {"layers": 1, "experts": 4, "ranks": 2, "slots": 4, "delivery": "IMMEDIATE", "minTokens": 1, "coolDown": "0s"}""").ok();
        List<CompletableFuture<Api.Reply>> polls = Stream.of(first, second)
                .map(replica -> hold(replica, job + "/placement?wait=5m&after=" + version(replica, job)))
                .toList();
        long before = version(first, job);

        second.api().post(job + "/loads", "{\"counts\": [[900, 800, 10, 20]]}").ok();

        assertThat(polls)
                .allSatisfy(poll ->
                        assertThat(woken(poll).ok().get("version").asLong()).isEqualTo(before + 1));
        assertThat(first.api().get(job + "/rearrangements").ok().get("items")).hasSize(1);
    }

    @Test
    @Order(2)
    void paddlesClientsMeetAcrossReplicas() {
        Api[] ports = {new Api(PADDLE_PORTS[0]), new Api(PADDLE_PORTS[1])};
        for (int node = 0; node < 2; node++) {
            ports[node]
                    .post(
                            "//nnodes=2/launched/info/pod" + node + "/" + node,
                            Map.of("candidate", "127.0.0.1:617" + node))
                    .ok();
        }
        JsonNode peers = ports[0].get("//launched/info").ok();
        assertThat(peers).hasSize(2).isEqualTo(ports[1].get("//launched/info").ok());

        ports[0].put("//launched_worker/0", "an address").ok();
        assertThat(ports[1].get("//launched_worker/0").text()).isEqualTo("an address");
        assertThat(first.api().get("/admin/backup").refused(409)).contains("pg_dump");
    }

    @Test
    @Order(2)
    void theConsoleOfEitherServerRunsATrialThroughAProxy() {
        String experts = "/jobs/tried/experts";
        TimedReplica.declare(first.api(), experts, true);
        List<TimedReplica> fleet = List.of(
                new TimedReplica(first.api(), experts, "a", 1.25), new TimedReplica(second.api(), experts, "b", 1.25));
        fleet.forEach(TimedReplica::cycle);
        // What a browser's request looks like once a proxy has ended its TLS and rewritten its Host.
        Api button = second.api()
                .with("Origin", "https://ballast.example")
                .with("Sec-Fetch-Site", "same-origin")
                .with("HX-Request", "true");

        button.post("//console" + experts + "/trials", null).ok();
        TimedReplica.runToVerdict(first.api(), experts, fleet);
        assertThat(first.api().get("//console" + experts).text()).contains("+25.0%", "The trial found Ballast faster");
        button.post("//console" + experts + "/mode?shadow=false", null).ok();
        assertThat(first.api().get("//console" + experts).text()).contains("The job is live");
        fleet.forEach(TimedReplica::cycle);
        assertThat(button.post("//console" + experts + "/dry-run?replica=a", null)
                        .headers()
                        .firstValue("HX-Redirect"))
                .hasValueSatisfying(address -> assertThat(address).startsWith("/console/jobs/tried/experts?change="));
        first.api().delete("/jobs/tried").ok();
    }

    @ParameterizedTest
    @ValueSource(strings = {"killed", "frozen"})
    @Order(3)
    void anOutageGets503AndExpiresNobody(String fault) throws Exception {
        String roster = "/jobs/" + fault + "/roster";
        Duration lease = Duration.ofSeconds(6);
        first.api()
                .put(roster, Map.of("maxWorkers", 1, "lease", lease.toSeconds() + "s"))
                .ok();
        first.api()
                .put(roster + "/members/ann", Map.of("endpoint", "127.0.0.1:6170"))
                .ok();
        CompletableFuture<Api.Reply> poll = hold(second, roster + "/members/ann?after=1&wait=5m");
        first.api().post(roster + "/members/ann/heartbeat", "{}").ok();

        if (fault.equals("killed")) {
            postgres.kill();
        } else {
            postgres.freeze();
        }
        try {
            // More than the pool holds, so some are in a query, some wait for a connection and some for their turn.
            List<CompletableFuture<Api.Reply>> replies = new ArrayList<>(List.of(poll));
            for (int request = 0; request < 20; request++) {
                replies.add(first.api().sendAsync("GET", "/jobs", null));
                replies.add(first.api().sendAsync("PUT", roster, Map.of("maxWorkers", 1)));
            }
            replies.add(new Api(PADDLE_PORTS[1]).sendAsync("GET", "//launched_worker/0", null));
            assertThat(replies).allSatisfy(reply -> {
                assertThat(woken(reply).refused(503)).contains("database");
                assertThat(reply.join().headers().firstValue("Retry-After")).isPresent();
            });
            assertThat(Stream.of("health/readiness", "health/liveness", "prometheus")
                            .map(path -> second.api().get("//actuator/" + path).status()))
                    .containsExactly(503, 200, 200);
            Thread.sleep(lease.plusSeconds(1).toMillis());
        } finally {
            if (fault.equals("killed")) {
                postgres.start();
            } else {
                postgres.thaw();
            }
        }

        first.awaitHealth();
        second.awaitHealth();
        Thread.sleep(1000);
        assertThat(stateOf(second.api().get(roster + "/members/ann"))).isEqualTo("ASSIGNED");
        // Leases run again, and notifications arrive again.
        List<CompletableFuture<Api.Reply>> polls = Stream.of(first, second)
                .map(replica -> replica.api().sendAsync("GET", roster + "/members/ann?after=1&wait=5m", null))
                .toList();
        assertThat(polls)
                .allSatisfy(silent ->
                        assertThat(stateOf(silent.get(14, TimeUnit.SECONDS))).isNotEqualTo("ASSIGNED"));
        assertThat(first.log() + second.log()).doesNotContain("A request failed");
    }

    @Test
    @Order(4)
    void aReplicaThatStopsAnswersItsWaiters() {
        String job = "/jobs/stopping/experts";
        second.api()
                .put(job, Map.of("layers", 1, "experts", 4, "ranks", 2, "slots", 4))
                .ok();
        List<CompletableFuture<Api.Reply>> polls = Stream.generate(
                        () -> first.api().sendAsync("GET", job + "/ranks/0/instruction?wait=5m", null))
                .limit(50)
                .toList();
        first.awaitWaiters(polls.size());

        first.stop();

        assertThat(polls)
                .allSatisfy(poll ->
                        assertThat(woken(poll).ok().get("action").asString()).isEqualTo("NONE"));
        second.api().get(job).ok();
    }

    private static CompletableFuture<Api.Reply> hold(BallastProcess replica, String path) {
        CompletableFuture<Api.Reply> poll = replica.api().sendAsync("GET", path, null);
        replica.awaitWaiters(1);
        return poll;
    }

    private static Api.Reply woken(CompletableFuture<Api.Reply> poll) {
        return poll.orTimeout(WAKE_SECONDS, TimeUnit.SECONDS).join();
    }

    private static long version(BallastProcess replica, String job) {
        return replica.api().get(job + "/placement").ok().get("version").asLong();
    }

    private static String stateOf(Api.Reply member) {
        return member.ok().get("state").asString();
    }
}

package dev.ballast.platform.admission;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ballast.testing.Api;
import dev.ballast.testing.BallastProcess;
import dev.ballast.testing.PostgresProcess;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A server with few threads and short queues, so that a few dozen clients are a crowd. */
class AdmissionIT {
    private static final String TOKEN = "the-operator-token";
    private static final int THREADS = 16;
    private static final int JOBS = 12;
    private static final int QUEUE = 50;
    private static final int PADDLE_PORT = BallastProcess.freePort();
    private static final String REPORT = "{\"counts\": [[1, 2, 3, 4]]}";

    private static PostgresProcess postgres;
    private static BallastProcess server;
    private static Api api;

    private final List<Socket> sockets = new ArrayList<>();

    @BeforeAll
    static void start() throws IOException {
        Path folder = Files.createTempDirectory(Path.of("target"), "admission");
        postgres = new PostgresProcess(folder).start();
        server = new BallastProcess(
                        folder,
                        "--spring.datasource.url=" + postgres.url(),
                        "--ballast.security.operator-token=" + TOKEN,
                        "--ballast.paddle.port=" + PADDLE_PORT,
                        "--server.tomcat.threads.max=" + THREADS,
                        "--server.tomcat.connection-timeout=8s",
                        "--ballast.limits.queue=" + QUEUE,
                        "--ballast.limits.queue-time=8s",
                        "--ballast.limits.jobs=" + JOBS,
                        "--ballast.binding.bindings-per-host=3",
                        "--ballast.limitz.waiters=5")
                .environment("JAVA_OPTS", BallastProcess.QUICK_START + " -Xmx512m")
                .start();
        api = server.api().with("Authorization", "Bearer " + TOKEN);
    }

    @AfterEach
    void nothingIsLeftWaitingOrHasFailed() throws IOException {
        for (Socket socket : sockets) {
            socket.close();
        }
        awaitGauge("ballast_requests_queued", 0);
        assertThat(server.log()).doesNotContain("ERROR", "Exception");
    }

    @AfterAll
    static void stop() throws IOException {
        server.close();
        postgres.close();
    }

    @Test
    void stalledSendersHoldNoThreadAndAreLetGo() throws IOException {
        String loads = declare("stalled") + "/loads";
        for (int sender = 0; sender < THREADS + 4; sender++) {
            open(server.port(), head("POST /api/v1" + loads, "Content-Length: 70000") + "{\"counts\":[[1,");
            open(server.port(), head("POST /api/v1" + loads, "Content-Length: 999000000"));
            open(PADDLE_PORT, head("PUT /stalled_worker/0", "Content-Length: 100") + "an addr");
        }
        awaitGauge("ballast_requests_queued", 2 * (THREADS + 4));

        assertThat(api.get("//actuator/health/liveness").status()).isEqualTo(200);
        api.post(loads, REPORT).ok();
        assertThat(gauge("ballast_requests_queued")).as("they are still there").isPositive();
        assertThat(statusLine(sockets.get(1))).contains("413");
        awaitGauge("ballast_requests_queued", 0);
        assertThat(api.get(loads).ok().at("/counts/0/0").asInt()).isOne();
    }

    @ParameterizedTest
    @ValueSource(strings = {"none", "made up", "another job's"})
    void idleSendersWithoutTheJobsTokenCostItNothing(String kind) throws IOException {
        Api own = withTokenOf("mine");
        String token = switch (kind) {
            case "none" -> "";
            case "made up" -> "bal_" + "0".repeat(40);
            default -> tokenOf("theirs");
        };
        for (int sender = 0; sender < 40; sender++) {
            String start = head(
                    "POST /api/v1/jobs/x" + sender + "/experts/loads", "Content-Length: " + (1 << 25 - sender / 4));
            open(
                    server.port(),
                    token.isEmpty() ? start.replace("Authorization", "Comment") : start.replace(TOKEN, token));
        }
        String form = head("POST /login", "Content-Length: 100").replace("json", "x-www-form-urlencoded");
        for (int sender = 0; sender < 10; sender++) {
            open(server.port(), form.replace("Authorization", "Comment"));
        }
        awaitGauge("ballast_requests_queued", 50);

        own.post("/jobs/mine/experts/loads", " ".repeat(500_000) + REPORT).ok();
        assertThat(gauge("ballast_requests_queued")).as("they are still there").isEqualTo(50);
    }

    @Test
    void aLargeBodyWithAWrongTokenIsToldWhy() {
        api.with("Authorization", "Bearer bal_" + "0".repeat(40))
                .post("/jobs/mine/experts/loads", " ".repeat(5 << 20))
                .refused(401);
    }

    @Test
    void aLockedJobFillsOnlyItsOwnQueue() throws Exception {
        String locked = declare("locked");
        String healthy = declare("healthy");
        List<CompletableFuture<Api.Reply>> reports;
        try (Connection frozenReplica = DriverManager.getConnection(postgres.url())) {
            frozenReplica.setAutoCommit(false);
            frozenReplica.createStatement().execute("select 1 from job_feature where job = 'locked' for update");
            reports = Stream.generate(() -> api.sendAsync("POST", locked + "/loads/files", REPORT))
                    .limit(QUEUE + 20)
                    .toList();
            awaitGauge("ballast_requests_queued", QUEUE);

            api.post(healthy + "/loads", REPORT).ok();
            api.get(locked).ok();
            assertThat(api.get("//actuator/health/readiness").status()).isEqualTo(200);
            awaitGauge("ballast_requests_queued", 0);
        }

        List<Api.Reply> replies = reports.stream().map(CompletableFuture::join).toList();
        List<String> refusals = replies.stream()
                .filter(reply -> reply.status() != 200)
                .map(reply -> reply.refused(429))
                .toList();
        assertThat(refusals)
                .anyMatch(detail -> detail.contains("ballast.limits.queue"))
                .anyMatch(detail -> detail.contains("waited 8s for its turn"));
        assertThat(api.get("//actuator/prometheus").text()).contains("status=\"429\"");
        assertThat(api.get(locked + "/loads").ok().at("/counts/0/0").asInt())
                .isPositive()
                .isEqualTo(replies.size() - refusals.size());
    }

    @Test
    void reportsWaitForTheirCommitWithoutAThreadAndCountEvenIfTheirSenderHangsUp() throws Exception {
        String loads = declare("waiting") + "/loads";
        String post = head("POST /api/v1" + loads, "Content-Length: " + REPORT.length()) + REPORT;
        CompletableFuture<Api.Reply> wrong;
        try (Connection frozenReplica = DriverManager.getConnection(postgres.url())) {
            frozenReplica.setAutoCommit(false);
            frozenReplica.createStatement().execute("select 1 from job_feature where job = 'waiting' for update");
            for (int report = 1; report < QUEUE; report++) {
                open(server.port(), post);
            }
            awaitGauge("ballast_requests_queued", QUEUE - 1);
            wrong = api.sendAsync("POST", loads, "{\"counts\": [[1]]}");
            awaitGauge("ballast_requests_queued", QUEUE);

            assertThat(api.post(loads, REPORT).refused(429)).contains("ballast.limits.queue");
            for (Socket socket : sockets.subList(0, 10)) {
                socket.setSoLinger(true, 0);
                socket.close();
            }
        }

        for (Socket socket : sockets.subList(10, QUEUE - 1)) {
            assertThat(statusLine(socket)).contains("200");
        }
        assertThat(wrong.join().refused(422)).contains("counts");
        assertThat(api.get(loads).ok().at("/counts/0/0").asInt()).isEqualTo(QUEUE - 1);
    }

    @Test
    void aBodyThatComesLateOrInChunksIsReadAndItsTokenIsStillChecked() throws IOException {
        String post = "POST /api/v1" + declare("late") + "/loads";
        String length = "Content-Length: " + REPORT.length();
        Socket owner = open(server.port(), head(post, length));
        Socket stranger = open(server.port(), head(post, length).replace(TOKEN, "no-token-of-this-server"));
        Socket chunked = open(server.port(), head(post, "Transfer-Encoding: chunked"));
        awaitGauge("ballast_requests_queued", 3);

        owner.getOutputStream().write(REPORT.getBytes(UTF_8));
        stranger.getOutputStream().write(REPORT.getBytes(UTF_8));
        String padded = " ".repeat(5 << 20) + REPORT;
        chunked.getOutputStream()
                .write("%x\r\n%s\r\n0\r\n\r\n"
                        .formatted(padded.length(), padded)
                        .getBytes(UTF_8));

        assertThat(statusLine(owner)).contains("200");
        assertThat(statusLine(stranger)).contains("401");
        assertThat(statusLine(chunked)).contains("200");
    }

    @Test
    void pollsThatHungUpAreLetGo() throws IOException {
        String poll = "GET /api/v1" + declare("polls") + "/ranks/0/instruction?wait=5m";
        for (int rank = 0; rank < 30; rank++) {
            open(server.port(), head(poll, "Accept: application/json"));
        }
        awaitGauge("ballast_waiters", 30);

        for (Socket socket : sockets.subList(0, 10)) {
            socket.close();
        }

        awaitGauge("ballast_waiters", 20);
        api.delete("/jobs/polls").ok();
        for (Socket socket : sockets.subList(10, 30)) {
            assertThat(statusLine(socket)).contains("404");
        }
    }

    @Test
    void aBodyIsWeighedBeforeItBecomesObjects() {
        String experts = declare("heavy");

        assertThat(api.post(experts + "/loads/batch", "{\"reports\": [" + "{},".repeat(7_000_000) + "{}]}")
                        .refused(413))
                .contains("so many values");
        assertThat(api.put("/jobs/heavy/roster/collectives/x/members/a", "[0.5],".repeat(1_000_000))
                        .refused(413))
                .contains("over 1048576 bytes");
        assertThat(api.post("/roles/resolve", " ".repeat(3 << 20)).refused(413)).contains("2097152");
    }

    @Test
    void aCyclesPackedStepsAreWeighedAsTheCountsThatTheyBecome() {
        String cycle = declare("packed") + "/replicas/a/cycles/1";

        assertThat(api.put(cycle, "{\"packedSteps\": \"" + "A".repeat(40 << 20) + "\"}")
                        .refused(413))
                .contains("400 MB of memory");
    }

    @Test
    void aMisspeltSettingIsNamedAtTheStart() {
        assertThat(server.log().lines().filter(line -> line.contains("is not a setting")))
                .singleElement()
                .asString()
                .contains("ballast.limitz.waiters");
    }

    @Test
    void jobsHaveALimit() {
        IntFunction<Api.Reply> create = number -> api.put("/jobs/many-" + number + "/roster", "{\"maxWorkers\": 1}");
        int room = JOBS - api.get("/jobs").ok().get("items").size();
        IntStream.range(0, room).mapToObj(create).forEach(Api.Reply::ok);

        assertThat(create.apply(room).refused(422)).contains("ballast.limits.jobs");
        create.apply(0).ok();
        IntStream.range(0, room)
                .forEach(number -> api.delete("/jobs/many-" + number).ok());
    }

    @Test
    void aJobsTokenCannotOverwriteOrCrowdOutAnotherJobsBinding() {
        Api mine = withTokenOf("mine");
        String host = "/hosts/shared";
        mine.put(host, """
                {"outputs": ["      NPU0  CPU Affinity\\nNPU0  X     0-3\\n"],
                 "layout": {"online": "0-3", "sockets": ["0-3"], "nodes": [{"id": 0, "cpus": "0-3"}]}}""").ok();
        String report = "{\"pid\": 1, \"devices\": [0], \"cpus\": \"0-3\"}";
        withTokenOf("theirs").put(host + "/bindings/rank-0", report).ok();

        assertThat(mine.put(host + "/bindings/rank-0", report.replace("{", "{\"job\": \"theirs\", "))
                        .refused(403))
                .contains("'mine'", "'theirs'");
        IntStream.range(0, 4)
                .forEach(rank ->
                        mine.put(host + "/bindings/rank-" + rank, report).ok());

        assertThat(api.get(host).ok().get("bindings").findValuesAsString("job"))
                .containsExactly("mine", "mine", "theirs");
    }

    private static Api withTokenOf(String job) {
        return api.with("Authorization", "Bearer " + tokenOf(job));
    }

    private static String tokenOf(String job) {
        declare(job);
        return api.post("/jobs/" + job + "/tokens", "{}").ok().get("token").asString();
    }

    private static String declare(String job) {
        String path = "/jobs/" + job + "/experts";
        api.put(path, Map.of("layers", 1, "experts", 4, "ranks", 2, "slots", 4, "trigger", "MANUAL"))
                .ok();
        return path;
    }

    private static String head(String line, String header) {
        return "%s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Type: application/json\r\n%s\r\n\r\n"
                .formatted(line, TOKEN, header);
    }

    private Socket open(int port, String start) throws IOException {
        Socket socket = new Socket("127.0.0.1", port);
        sockets.add(socket);
        socket.setSoTimeout(60_000);
        socket.getOutputStream().write(start.getBytes(UTF_8));
        return socket;
    }

    private static String statusLine(Socket socket) throws IOException {
        return new BufferedReader(new InputStreamReader(socket.getInputStream(), UTF_8)).readLine();
    }

    private static void awaitGauge(String name, int value) {
        await(name).atMost(Duration.ofMinutes(1)).until(() -> gauge(name), seen -> seen == value);
    }

    private static double gauge(String name) {
        return api.get("//actuator/prometheus")
                .text()
                .lines()
                .filter(line -> line.startsWith(name + " "))
                .mapToDouble(line -> Double.parseDouble(line.substring(name.length())))
                .findAny()
                .orElseThrow();
    }
}

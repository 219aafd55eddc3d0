package dev.ballast.platform.security;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ballast.testing.Api;
import dev.ballast.testing.BallastProcess;
import dev.ballast.testing.Tool;
import io.zonky.test.db.postgres.embedded.EmbeddedPostgres;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.ClassOrderer;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestClassOrder;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;

/** Two replicas with tokens on one PostgreSQL. The second speaks TLS. */
@TestClassOrder(ClassOrderer.OrderAnnotation.class)
class AccessIT {
    private static final String OPERATOR = "operator-token-of-the-test";
    private static final String READ_ONLY = "read-only-token-of-the-test";
    private static final String KEYTOOL =
            Path.of(System.getProperty("java.home"), "bin", "keytool").toString();
    private static final String STORE_PASSWORD = "password-of-the-test";

    @TempDir
    private static Path folder;

    private static EmbeddedPostgres postgres;
    private static BallastProcess server;
    private static Tool tlsServer;
    private static int tlsPort;
    private static int paddlePort;
    private static HttpClient tlsClient;
    private static Api operator;

    @BeforeAll
    static void start() throws Exception {
        postgres = EmbeddedPostgres.builder()
                .setPGStartupWait(Duration.ofMinutes(1))
                .start();
        Map<String, String> shared = Map.of(
                "SPRING_DATASOURCE_URL",
                postgres.getJdbcUrl("postgres", "postgres"),
                "BALLAST_SECURITY_OPERATOR_TOKEN",
                OPERATOR,
                "BALLAST_SECURITY_READ_ONLY_TOKEN",
                READ_ONLY,
                "BALLAST_PADDLE_PORT",
                "0",
                "JAVA_OPTS",
                BallastProcess.QUICK_START);
        server = new BallastProcess(folder);
        shared.forEach(server::environment);
        server.start();
        operator = with(OPERATOR);

        Path keys = folder.resolve("keys.p12");
        tlsClient =
                HttpClient.newBuilder().sslContext(trusting(selfSigned(keys))).build();
        tlsPort = BallastProcess.freePort();
        paddlePort = BallastProcess.freePort();
        tlsServer = Tool.start(
                shared,
                List.of(
                        "./ballast",
                        "serve",
                        "--server.port=" + tlsPort,
                        "--ballast.paddle.port=" + paddlePort,
                        "--server.ssl.bundle=ballast",
                        "--spring.ssl.bundle.jks.ballast.keystore.location=" + keys,
                        "--spring.ssl.bundle.jks.ballast.keystore.password=" + STORE_PASSWORD));
        tlsServer.await(() -> send(overTls("/actuator/health")).statusCode() == 200);
    }

    @AfterAll
    static void stop() throws Exception {
        for (AutoCloseable started : Arrays.asList(server, tlsServer, postgres)) {
            if (started != null) {
                started.close();
            }
        }
    }

    @Test
    void everyRouteAnswersEachKindOfTokenAsTheManualSays() {
        JsonNode revoked = issue("walked");
        operator.delete("/jobs/walked/tokens/" + revoked.get("id")).ok();
        Api another = with(issue("walked-too"));
        List<Route> routes = server.api()
                .get("//v3/api-docs")
                .ok()
                .get("paths")
                .propertyStream()
                .flatMap(path -> path.getValue().propertyNames().stream()
                        .map(method -> new Route(method.toUpperCase(Locale.ROOT), path.getKey())))
                .toList();

        assertThat(routes).contains(new Route("DELETE", "/api/v1/jobs/{job}")).allSatisfy(route -> {
            Api own = with(issue("walked"));
            assertThat(route.denial(server.api())).as("no token").isEqualTo(401);
            assertThat(route.denial(with(OPERATOR + "x"))).as("a wrong token").isEqualTo(401);
            assertThat(route.denial(with(revoked))).as("a revoked token").isEqualTo(401);
            assertThat(route.denial(another)).as("another job's").isEqualTo(route.isOpenToAnotherJob() ? 0 : 403);
            assertThat(route.denial(own)).as("the job's").isEqualTo(route.isOpenToItsJob() ? 0 : 403);
            assertThat(route.denial(own, "walked-stage1-draft"))
                    .as("a derived job")
                    .isEqualTo(route.isOpenToTheJobThatItDerivesFrom() ? 0 : 403);
            assertThat(route.denial(with(READ_ONLY))).as("read-only").isEqualTo(route.isOpenToReadOnly() ? 0 : 403);
            assertThat(route.denial(operator)).as("the operator's").isZero();
        });
    }

    @Test
    void aJobsTokenOpensItsDerivedJobsUnlessTheyHaveTokensOfTheirOwn() {
        Api own = with(issue("engine"));
        Map<String, Object> shape = Map.of("layers", 1, "experts", 4, "ranks", 2, "slots", 4, "delivery", "ENGINE");
        own.put("/jobs/engine-draft/experts", shape).ok();
        own.put("/jobs/engine-stage12/experts", shape).ok();
        own.put("/jobs/engine-staged/experts", shape).refused(403);

        issue("engine-draft");
        own.get("/jobs/engine-draft/experts").refused(403);
    }

    @Nested
    class Orders extends OrderCases {
        Orders() {
            super(operator, job -> with(issue(job)));
        }
    }

    @Test
    void aJobTokenCannotSpellItsWayOut() {
        Api own = with(issue("mine"));
        issue("theirs");

        own.get("/jobs/m%69ne").ok();
        for (String path : List.of(
                "mine/%74okens",
                "mine/tokens/", "mine/../theirs", "mine/%2e%2e/theirs", "mine;/tokens", "mine//tokens", "Mine")) {
            assertThat(own.get("/jobs/" + path).status()).as(path).isIn(400, 403);
        }
    }

    @Test
    void healthAndTheApiDocumentAreOpenAndMetricsAreNot() {
        for (String path : List.of("actuator/health/liveness", "actuator/health/readiness", "swagger-ui.html")) {
            assertThat(server.api().get("//" + path).status()).as(path).isEqualTo(200);
        }
        assertThat(server.api()
                        .get("//v3/api-docs")
                        .ok()
                        .at("/components/securitySchemes/token/scheme")
                        .asString())
                .isEqualTo("bearer");
        assertThat(server.api().get("//actuator/prometheus").headers().firstValue("WWW-Authenticate"))
                .hasValue("Bearer realm=\"Ballast\"");
        with(issue("metrics")).get("//actuator/prometheus").refused(403);
        assertThat(with(READ_ONLY).get("//actuator/prometheus").text()).contains("ballast_waiters");
    }

    @Test
    void aLongPollIsAnsweredAfterItsWait() {
        Api own = with(issue("polled"));
        own.put("/jobs/polled/roster", Map.of("mode", "COLLECTIVE", "minWorkers", 2, "maxWorkers", 2))
                .ok();
        own.put("/jobs/polled/roster/members/a", Map.of("role", "WORKER", "endpoint", "127.0.0.1:6170"))
                .ok();

        assertThat(own.get("/jobs/polled/roster/members/a?wait=200ms")
                        .ok()
                        .get("state")
                        .asString())
                .isEqualTo("WAITING");
    }

    @Test
    void thePaddlePortTakesTheJobsTokenInThePathOrTheJobId() {
        Api paddle = new Api(paddlePort);
        String own = issue("launched").get("token").asString();
        String another = issue("not-launched").get("token").asString();

        paddle.put("//launched/gloo_worker/0", "address").refused(401);
        paddle.put("//bal_" + "0".repeat(40) + "/launched/gloo_worker/0", "address")
                .refused(401);
        assertThat(paddle.put("//" + another + "/launched/gloo_worker/0", "address")
                        .refused(403))
                .doesNotContain(another);
        paddle.put("//" + own + "/launched/gloo_worker/0", "address").ok();
        assertThat(paddle.get("//launched+" + own + "/gloo_worker/0").text()).isEqualTo("address");
        paddle.with("Authorization", "Bearer " + OPERATOR).get("/jobs").refused(404);
    }

    @Test
    void theReadOnlyTokenMayPlanInTheConsole() {
        assertThat(with(READ_ONLY).post("//console/plan", null).status()).isNotIn(401, 403);
        with(READ_ONLY).post("//console/jobs", null).refused(403);
    }

    @Test
    void aBrowserIsSentToSignIn() {
        assertThat(server.api().get("//").headers().firstValue("Location")).hasValue("/login");
        assertThat(server.api().get("//?search=z-").headers().firstValue("Location"))
                .hasValue("/login?next=%2F%3Fsearch%3Dz-");
        assertThat(server.api().get("//console/jobs/x").headers().firstValue("Location"))
                .hasValue("/login?next=%2Fconsole%2Fjobs%2Fx");
        assertThat(server.api()
                        .with("HX-Request", "true")
                        .get("//console/x")
                        .headers()
                        .firstValue("HX-Redirect"))
                .hasValue("/login?expired");
        for (String wrong : List.of("", "wrong", issue("console").get("token").asString())) {
            assertThat(signIn(wrong).headers().map())
                    .containsEntry("location", List.of("/login?failed"))
                    .doesNotContainKey("set-cookie");
        }
    }

    @Test
    void theCookieIsWorthItsTokenOnAnyReplicaAndOnlyFromOwnPages() throws Exception {
        assertThat(signIn(OPERATOR).headers().firstValue("Set-Cookie").orElseThrow())
                .contains("HttpOnly", "SameSite=Strict")
                .doesNotContain(OPERATOR);
        Api browser = server.api().with("Cookie", cookie(OPERATOR));
        Api viewer = server.api().with("Cookie", cookie(READ_ONLY));

        browser.with("Origin", browser.base()).put("/jobs/console", null).ok();
        browser.with("Origin", "http://127.0.0.1:1").delete("/jobs/console").refused(403);
        viewer.delete("/jobs/console").refused(403);
        viewer.get("/jobs/console").ok();
        assertThat(send(overTls("/api/v1/jobs").header("Cookie", cookie(READ_ONLY)))
                        .statusCode())
                .isEqualTo(200);
    }

    @Test
    void signingOutEndsEveryCopyOfThatCookieAndNoOther() throws Exception {
        String copy = cookie(OPERATOR);
        Api elsewhere = server.api().with("Cookie", cookie(OPERATOR));
        Api browser = server.api().with("Cookie", copy).with("Content-Type", "application/x-www-form-urlencoded");
        assertThat(browser.post("//logout", "any=field")
                        .headers()
                        .firstValue("Set-Cookie")
                        .orElseThrow())
                .contains("Max-Age=0");

        browser.get("/jobs").refused(401);
        assertThat(send(overTls("/api/v1/jobs").header("Cookie", copy)).statusCode())
                .isEqualTo(401);
        elsewhere.get("/jobs").ok();
    }

    @Test
    void theCommandTrustsTheAuthorityThatItIsGiven() {
        Path authority = folder.resolve("authority.pem");
        Tool.run(
                KEYTOOL,
                "-exportcert",
                "-rfc",
                "-keystore",
                folder.resolve("keys.p12").toString(),
                "-storepass",
                STORE_PASSWORD,
                "-file",
                authority.toString());
        Function<String, Tool> jobs = file -> Tool.start(
                Map.of("SSL_CERT_FILE", file, "BALLAST_TOKEN", READ_ONLY),
                List.of("./ballast", "jobs", "--json", "--url", "https://127.0.0.1:" + tlsPort));

        assertThat(jobs.apply(authority.toString()).succeeds()).startsWith("[");
        assertThat(jobs.apply("").fails()).contains("for a private authority, set SSL_CERT_FILE");
        assertThat(jobs.apply("pom.xml").fails()).contains("not a readable file of PEM certificates");
    }

    @Test
    void overTlsTheCookieIsSecure() throws Exception {
        HttpResponse<String> reply = send(overTls("/login")
                .header("Content-Type", "application/x-www-form-urlencoded")
                .POST(HttpRequest.BodyPublishers.ofString("token=" + OPERATOR)));

        assertThat(reply.headers().firstValue("Set-Cookie").orElseThrow()).contains("; Secure");
    }

    @Test
    void aRevocationReachesTheOtherReplica() throws Exception {
        JsonNode issued = issue("revoked");
        HttpRequest.Builder show = overTls("/api/v1/jobs/revoked")
                .header("Authorization", "Bearer " + issued.get("token").asString());
        assertThat(send(show).statusCode()).isEqualTo(200);

        operator.delete("/jobs/revoked/tokens/" + issued.get("id")).ok();

        await().until(() -> send(show).statusCode() == 401);
    }

    @Test
    void beyondLoopbackItRefusesToStartWithoutAToken() {
        assertThat(BallastProcess.refusedStart("--server.address=0.0.0.0", "--ballast.data-dir=" + folder))
                .contains("server.address is 0.0.0.0", "allow-anonymous")
                .doesNotContain("\tat ");
    }

    /** Last, as it stops the database. */
    @Nested
    @Order(Order.DEFAULT + 1)
    class Outage {
        @Test
        void withTheDatabaseAwayAGoodTokenIsAskedToRetryAndNoTokenIsLogged() throws IOException {
            JsonNode issued = issue("outage");
            postgres.close();

            Api.Reply reply = with(issued).get("/jobs/outage");

            reply.refused(503);
            assertThat(reply.headers().firstValue("Retry-After")).isPresent();
            assertThat(server.log() + tlsServer.output())
                    .doesNotContain(OPERATOR, READ_ONLY)
                    .doesNotContainPattern("bal_\\w{20}");
        }
    }

    private static JsonNode issue(String job) {
        return operator.post("/jobs/" + job + "/tokens", null).ok();
    }

    private static Api with(JsonNode issued) {
        return with(issued.get("token").asString());
    }

    private static Api with(String token) {
        return server.api().with("Authorization", "Bearer " + token);
    }

    private static Api.Reply signIn(String token) {
        return server.api()
                .with("Content-Type", "application/x-www-form-urlencoded")
                .post("//login", "token=" + token);
    }

    private static String cookie(String token) {
        String header = signIn(token).headers().firstValue("Set-Cookie").orElseThrow();
        return header.substring(0, header.indexOf(';'));
    }

    private static HttpRequest.Builder overTls(String path) {
        return HttpRequest.newBuilder(URI.create("https://127.0.0.1:" + tlsPort + path));
    }

    private static HttpResponse<String> send(HttpRequest.Builder request) throws IOException, InterruptedException {
        return tlsClient.send(request.build(), BodyHandlers.ofString());
    }

    private static KeyStore selfSigned(Path file) throws Exception {
        Tool.run(
                KEYTOOL,
                "-genkeypair",
                "-keyalg",
                "EC",
                "-dname",
                "CN=ballast",
                "-ext",
                "san=ip:127.0.0.1",
                "-keystore",
                file.toString(),
                "-storepass",
                STORE_PASSWORD);
        return KeyStore.getInstance(file.toFile(), STORE_PASSWORD.toCharArray());
    }

    private static SSLContext trusting(KeyStore keys) throws GeneralSecurityException {
        TrustManagerFactory trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
        trust.init(keys);
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(null, trust.getTrustManagers(), null);
        return context;
    }
}

package dev.ballast.deployment;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.testing.Api;
import dev.ballast.testing.Tool;
import dev.ballast.testing.Traffic;
import io.zonky.test.db.postgres.embedded.EmbeddedPostgres;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.jdbc.core.simple.JdbcClient;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Installs the chart on a real API server, and runs the jar as the stored Deployments describe it. */
class ChartIT {
    private static final String EVERY_OPTION = "--values=src/test/resources/deployment/every-option.yaml";
    private static final Pattern SELECTOR = Pattern.compile("\\w+(?=\\{)");

    @TempDir
    private static Path folder;

    private static Cluster cluster;

    /** The server of the release "ballast", which has H2 and monitoring, and the operator's way to it. */
    private static StandInPod server;

    private static Api operator;

    @BeforeAll
    static void start() throws IOException {
        cluster = new Cluster(folder);
        cluster.start();
        cluster.run(
                        "helm install ballast helm --set serviceMonitor.enabled=true,alertRules.enabled=true,dashboard.enabled=true")
                .succeeds();
        server = new StandInPod(cluster, "ballast", folder.resolve("pod"));
        server.passProbes();
        operator = new Api(server.port("api"))
                .with("Authorization", "Bearer " + cluster.secret("ballast-tokens", "operator-token"));
    }

    @AfterAll
    static void stop() {
        if (server != null) {
            server.close();
        }
        cluster.close();
    }

    @Test
    void theDefaultIsOneRestrictedReplicaOnAVolume() {
        cluster.run("helm lint --strict helm").succeeds();

        JsonNode deployment = cluster.get("deployment/ballast").get("spec");
        ObjectNode pod = (ObjectNode) deployment.at("/template/spec");
        assertThat(deployment.get("replicas").asInt()).isOne();
        assertThat(deployment.at("/strategy/type").asString()).isEqualTo("Recreate");
        assertThat(cluster.get("pvc/" + pod.findValue("claimName").asString())
                        .at("/spec/resources/requests/storage")
                        .asString())
                .isEqualTo("10Gi");
        cluster.admit(pod).succeeds();
        assertThat(cluster.admit(pod.without("securityContext")).fails()).contains("violates PodSecurity");
    }

    @Test
    void tokensAndTheVolumeSurviveUpgradesAndAReinstall() {
        cluster.run("helm install kept helm").succeeds();
        JsonNode tokens = cluster.get("secret/kept-ballast-tokens").get("data");
        JsonNode volume = cluster.get("pvc/kept-ballast-data").at("/metadata/uid");
        assertThat(tokens.values()).hasSize(2).doesNotHaveDuplicates();

        assertThat(cluster.run("helm upgrade kept helm", EVERY_OPTION).fails()).contains("may hold an H2 store");
        cluster.run("helm upgrade kept helm --set replicaCount=1,postgresql.h2Store=move", EVERY_OPTION)
                .succeeds();
        JsonNode moving = cluster.get("deployment/kept-ballast").get("spec");
        assertThat(moving.at("/strategy/type").asString()).isEqualTo("Recreate");
        assertThat(moving.at("/template/spec/initContainers/0").toString())
                .contains(
                        "[\"move-store\",\"--data-dir\",\"/data\"]",
                        "\"mountPath\":\"/data\"",
                        "SPRING_DATASOURCE_URL");
        cluster.admit(moving.at("/template/spec")).succeeds();

        cluster.run("helm upgrade kept helm", EVERY_OPTION).succeeds();
        assertThat(cluster.get("deployment/kept-ballast")
                        .at("/spec/strategy/type")
                        .asString())
                .isEqualTo("RollingUpdate");
        assertThat(cluster.run(
                                "kubectl get -o name -l app.kubernetes.io/instance=kept ingress,networkpolicy,pdb,servicemonitor,prometheusrule,configmap")
                        .succeeds())
                .hasLineCount(6);
        cluster.admit(cluster.get("deployment/kept-ballast").at("/spec/template/spec"))
                .succeeds();
        cluster.run("helm upgrade kept helm --reset-values").succeeds();
        cluster.run("helm uninstall kept").succeeds();
        cluster.run("helm install kept helm").succeeds();

        assertThat(cluster.get("secret/kept-ballast-tokens").get("data")).isEqualTo(tokens);
        assertThat(cluster.get("pvc/kept-ballast-data").at("/metadata/uid")).isEqualTo(volume);
    }

    @Test
    void aToolThatOnlyRendersMustBringItsTokensAndThenGetsTheSameEachTime() {
        assertThat(cluster.run("helm template synced helm").fails()).contains("tokens.existingSecret");
        String render = "helm template synced helm --set tokens.existingSecret=mine";
        assertThat(cluster.run(render).succeeds()).isEqualTo(cluster.run(render).succeeds());
        String onPostgresql = render + ",postgresql.url=jdbc:postgresql://db/ballast,postgresql.existingSecret=db";
        assertThat(cluster.run(onPostgresql).fails()).contains("postgresql.h2Store");
        cluster.run(onPostgresql + ",postgresql.h2Store=leave").succeeds();

        cluster.run("helm install first helm --namespace new --create-namespace")
                .succeeds();
    }

    @ParameterizedTest
    @CsvSource({
        "replicaCount=2, only one server can open an H2 store",
        "replicas=2, 'replicas'",
        "postgresql.url=postgres://db/ballast, /postgresql/url",
        "ingress.enabled=true, needs ingress.host"
    })
    void wrongValuesAreRefused(String value, String reason) {
        assertThat(cluster.run("helm install wrong helm --set", value).fails()).contains(reason);
    }

    @Test
    void productionValuesReachThePod() {
        cluster.run("helm install production helm --values=src/test/resources/deployment/production.yaml")
                .succeeds();

        JsonNode pod = cluster.get("deployment/balancer").at("/spec/template/spec");
        JsonNode server = pod.at("/containers/0");
        cluster.admit(pod).succeeds();
        assertThat(cluster.get("serviceaccount/" + pod.get("serviceAccountName").asString())
                        .at("/metadata/annotations/team")
                        .asString())
                .isEqualTo("training");
        assertThat(pod.findValuesAsString("image"))
                .contains("tools", "proxy")
                .anyMatch(name -> name.contains("@sha256:"));
        assertThat(pod.get("containers"))
                .as("a plain container is stopped while the server drains")
                .hasSize(1);
        assertThat(pod.at("/initContainers/1/restartPolicy").asString()).isEqualTo("Always");
        assertThat(server.findValuesAsString("mountPath")).contains("/ca");
        assertThat(pod.at("/topologySpreadConstraints/0").toString()).contains("zone", "\"control\"");
        assertThat(cluster.environmentOf(server)).containsEntry("BALLAST_PADDLE_PORT", "-1");
        assertThat(cluster.get("service/balancer").at("/spec/ports").findValuesAsString("name"))
                .containsExactly("api");
    }

    @Test
    void anEmptyListOfPeersAdmitsNobody() {
        cluster.run("helm install closed helm --set networkPolicy.enabled=true --set-json networkPolicy.paddleFrom=[]")
                .succeeds();

        assertThat(cluster.get("networkpolicy/closed-ballast")
                        .at("/spec/ingress")
                        .findValuesAsString("port"))
                .containsExactly("api");
    }

    @Test
    void theJarRunsOnPostgresqlAndTlsAsRendered(@TempDir Path root) throws IOException {
        Path key = root.resolve("key.pem");
        Path certificate = root.resolve("certificate.pem");
        cluster.run(
                        "openssl req -x509 -nodes -newkey rsa:2048 -subj /CN=ballast -addext subjectAltName=IP:127.0.0.1 -keyout",
                        key,
                        "-out",
                        certificate)
                .succeeds();
        cluster.run("kubectl create secret tls ballast-tls --key", key, "--cert", certificate)
                .succeeds();
        cluster.run("kubectl create secret generic ballast-database --from-literal=password=of-the-test")
                .succeeds();

        try (EmbeddedPostgres postgres = EmbeddedPostgres.builder()
                .setPGStartupWait(Duration.ofMinutes(1))
                .start()) {
            JdbcClient database = JdbcClient.create(postgres.getPostgresDatabase());
            database.sql("create role ballast login superuser").update();
            cluster.run(
                            "helm install replicas helm",
                            EVERY_OPTION,
                            "--set=postgresql.url=jdbc:postgresql://127.0.0.1:" + postgres.getPort() + "/postgres")
                    .succeeds();
            try (StandInPod pod = new StandInPod(cluster, "replicas-ballast", root)) {
                pod.passProbes();
                String put =
                        "curl --silent --noproxy * -X PUT --cacert %s --oauth2-bearer %s https://127.0.0.1:%d/api/v1/jobs/stored --json"
                                .formatted(
                                        certificate,
                                        cluster.secret("replicas-ballast-tokens", "operator-token"),
                                        pod.port("api"));

                assertThat(cluster.run(put, " ".repeat(2000)).succeeds())
                        .as("the chart's settings")
                        .contains("over 1024 bytes");
                cluster.run(put, "{}").succeeds();
                assertThat(database.sql("select name from job")
                                .query(String.class)
                                .list())
                        .containsExactly("stored");
            }
        }
    }

    @Test
    void theJarKeepsItsStoreOnTheVolumeAndWantsAToken() {
        assertThat(folder.resolve("pod/data/ballast.mv.db")).exists();
        new Api(server.port("api")).get("/jobs").refused(401);
    }

    @Test
    void theExampleTrainersFindEachOtherWithTheirJobsToken() {
        String token =
                operator.post("/jobs/trainers/tokens", null).ok().get("token").asString();
        cluster.run("kubectl create secret generic trainers-ballast --from-literal=token=" + token)
                .succeeds();
        cluster.run("kubectl create -f helm/examples/trainers.yaml").succeeds();
        JsonNode pod = cluster.get("job/trainers").at("/spec/template/spec");
        cluster.admit(pod).succeeds();

        try (Tool first = trainer(pod.at("/containers/0"), 0);
                Tool second = trainer(pod.at("/containers/0"), 1)) {
            assertThat(first.succeeds() + second.succeeds())
                    .contains("rank 0 counted 2 trainers", "rank 1 counted 2 trainers");
        }
    }

    @Test
    void prometheusFindsEveryMetricOfTheRulesAndTheDashboard(@TempDir Path root) {
        String dashboard = cluster.get("configmap/ballast-dashboard")
                .at("/data/ballast.json")
                .asString()
                .replace("$namespace", Cluster.NAMESPACE)
                .replace("$job", "ballast")
                .replace("$ballast_job", ".*")
                .replace("$__rate_interval", "5m");
        Traffic.useEveryFeature(operator);
        Traffic.runTrial(operator);

        try (Prometheus prometheus = new Prometheus(cluster, "ballast", server, root)) {
            prometheus.awaitTwoScrapes();

            assertThat(Api.JSON.readTree(dashboard).findValuesAsString("expr"))
                    .isNotEmpty()
                    .allSatisfy(query ->
                            assertThat(prometheus.query(query)).as(query).isNotEmpty());
            assertThat(prometheus.rules()).isNotEmpty().allSatisfy(rule -> {
                String query = rule.get("query").asString();
                assertThat(query).contains("job=\"ballast\"", "namespace=\"training\"");
                assertThat(rule.get("health").asString()).isEqualTo("ok");
                assertThat(SELECTOR.matcher(query).results().map(MatchResult::group))
                        .isNotEmpty()
                        .allSatisfy(metric ->
                                assertThat(prometheus.query(metric)).as(metric).isNotEmpty());
            });
        }
    }

    @Test
    void eachAlertFiresForItsCause() {
        assertThat(Tool.run("promtool", "test", "rules", "src/test/resources/deployment/alerts-test.yaml"))
                .contains("SUCCESS");
    }

    /** One pod of the example, as a process that runs ballast-run from the sources. */
    private static Tool trainer(JsonNode container, int index) {
        Map<String, String> environment = cluster.environmentOf(container);
        assertThat(environment.put("BALLAST_URL", operator.base()))
                .isEqualTo("http://ballast:" + cluster.get("service/ballast").at("/spec/ports/0/port"));
        environment.putAll(Map.of("PYTHONPATH", "src/python", "GLOO_SOCKET_IFNAME", "lo"));
        assertThat(container.at("/command/0").asString()).isEqualTo("ballast-run");
        Stream<String> arguments = container
                .get("args")
                .valueStream()
                .map(word -> word.asString().replace("$(JOB_COMPLETION_INDEX)", "" + index));
        return Tool.start(
                environment,
                Stream.concat(Stream.of("python", "-c", "from ballast_client.run import main; main()"), arguments)
                        .toList());
    }
}

package dev.ballast.deployment;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ballast.testing.Api;
import dev.ballast.testing.BallastProcess;
import dev.ballast.testing.Tool;
import java.net.URLEncoder;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import tools.jackson.databind.JsonNode;

/** A real Prometheus, set up from a ServiceMonitor and a PrometheusRule as the Prometheus Operator would set it up. */
final class Prometheus implements AutoCloseable {
    private final Api api;
    private final Tool process;

    Prometheus(Cluster cluster, String release, StandInPod pod, Path folder) {
        JsonNode endpoint = cluster.get("servicemonitor/" + release).at("/spec/endpoints/0");
        Path rules = folder.resolve("rules.json");
        Api.JSON.writeValue(rules, cluster.get("prometheusrule/" + release).get("spec"));
        Map<String, Object> target = Map.of(
                "targets", List.of("127.0.0.1:" + pod.port(endpoint.get("port").asString())),
                "labels", Map.of("namespace", Cluster.NAMESPACE));
        Map<String, Object> scrape = Map.of(
                "job_name", release,
                "scheme", endpoint.get("scheme"),
                "metrics_path", endpoint.get("path"),
                "authorization", Map.of("credentials", cluster.secret(endpoint.at("/authorization/credentials"))),
                "static_configs", List.of(target));
        Path settings = folder.resolve("prometheus.json");
        Api.JSON.writeValue(
                settings,
                Map.of(
                        "global", Map.of("scrape_interval", "5s", "evaluation_interval", "2s"),
                        "rule_files", List.of(rules.toString()),
                        "scrape_configs", List.of(scrape)));

        int port = BallastProcess.freePort();
        api = new Api(port);
        process = Tool.start(
                "prometheus",
                "--config.file=" + settings,
                "--storage.tsdb.path=" + folder.resolve("samples"),
                "--web.listen-address=127.0.0.1:" + port);
    }

    /** Two, because a rate needs two samples. */
    void awaitTwoScrapes() {
        process.await(() -> !query("sum_over_time(up[10m]) >= 2").isEmpty());
    }

    JsonNode query(String expression) {
        return api.get("/query?query=" + URLEncoder.encode(expression, UTF_8))
                .ok()
                .at("/data/result");
    }

    List<JsonNode> rules() {
        return api.get("/rules").ok().findValues("rules").stream()
                .flatMap(JsonNode::valueStream)
                .toList();
    }

    @Override
    public void close() {
        process.close();
    }
}

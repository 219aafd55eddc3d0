package dev.ballast.deployment;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.testing.BallastProcess;
import dev.ballast.testing.Tool;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/**
 * The jar, started with the arguments and variables of a Deployment's container. Only what belongs to the pod itself is
 * replaced: its address by loopback, its ports by free ones and its mounts by folders.
 */
final class StandInPod implements AutoCloseable {
    private final JsonNode container;
    private final Map<String, Integer> ports = new HashMap<>();
    private final Tool process;

    StandInPod(Cluster cluster, String deployment, Path root) throws IOException {
        JsonNode pod = cluster.get("deployment/" + deployment).at("/spec/template/spec");
        container = pod.at("/containers/0");
        Map<String, String> environment = cluster.environmentOf(container);
        assertThat(environment.put("SERVER_ADDRESS", "127.0.0.1")).isEqualTo("0.0.0.0");
        for (JsonNode port : container.get("ports")) {
            int free = BallastProcess.freePort();
            ports.put(port.get("name").asString(), free);
            environment.replaceAll(
                    (name, value) -> value.equals(port.get("containerPort").asString()) ? "" + free : value);
        }
        for (JsonNode mount : container.get("volumeMounts")) {
            String path = mount.get("mountPath").asString();
            Path folder = Files.createDirectories(Path.of(root + path));
            environment.replaceAll((name, value) -> value.startsWith(path) ? root + value : value);
            for (JsonNode volume : pod.get("volumes")) {
                if (volume.get("name").equals(mount.get("name")) && volume.has("secret")) {
                    unpack(cluster, volume.at("/secret/secretName").asString(), folder);
                }
            }
        }
        // The chart chooses the collector.
        environment.put("JAVA_OPTS", BallastProcess.QUICK_START + " -XX:-UseSerialGC");
        process = Tool.start(
                environment,
                Stream.concat(
                                Stream.of("./ballast"),
                                container.get("args").valueStream().map(JsonNode::asString))
                        .toList());
    }

    /** Returns once each of the container's probes passes. As the kubelet does, it trusts any certificate. */
    void passProbes() {
        for (String probe : List.of("startupProbe", "livenessProbe", "readinessProbe")) {
            JsonNode get = container.get(probe).get("httpGet");
            String url = "%s://127.0.0.1:%d%s"
                    .formatted(
                            get.get("scheme").asString(),
                            port(get.get("port").asString()),
                            get.get("path").asString());
            process.await(() -> Tool.start("curl", "--silent", "--insecure", "--fail", "--noproxy", "*", url)
                    .outputAtEnd()
                    .contains("\"UP\""));
        }
    }

    int port(String name) {
        return ports.get(name);
    }

    @Override
    public void close() {
        process.close();
    }

    private static void unpack(Cluster cluster, String secret, Path folder) throws IOException {
        for (String key : cluster.get("secret/" + secret).get("data").propertyNames()) {
            Files.writeString(folder.resolve(key), cluster.secret(secret, key));
        }
    }
}

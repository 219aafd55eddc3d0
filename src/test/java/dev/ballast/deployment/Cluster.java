package dev.ballast.deployment;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ballast.testing.Api;
import dev.ballast.testing.BallastProcess;
import dev.ballast.testing.Tool;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/** A real kube-apiserver and etcd on loopback. It has no nodes and no controllers, so it validates and stores, and no pod runs. */
final class Cluster implements AutoCloseable {
    static final String NAMESPACE = "training";

    private static final String ADMIN_TOKEN = "admin-token-of-the-test";

    private final Path folder;
    private final List<Tool> servers = new ArrayList<>();

    Cluster(Path folder) {
        this.folder = folder;
    }

    void start() throws IOException {
        String store = "http://127.0.0.1:" + BallastProcess.freePort();
        String peer = "http://127.0.0.1:" + BallastProcess.freePort();
        servers.add(Tool.start(
                "etcd",
                "--data-dir=" + folder.resolve("etcd"),
                "--unsafe-no-fsync",
                "--listen-client-urls=" + store,
                "--advertise-client-urls=" + store,
                "--listen-peer-urls=" + peer,
                "--initial-advertise-peer-urls=" + peer,
                "--initial-cluster=default=" + peer));

        int port = BallastProcess.freePort();
        Path key = folder.resolve("accounts.key");
        Tool.run("openssl", "genrsa", "-out", key.toString(), "2048");
        Path users = Files.writeString(folder.resolve("users.csv"), ADMIN_TOKEN + ",admin,admin,system:masters\n");
        Tool server = Tool.start(
                "kube-apiserver",
                "--etcd-servers=" + store,
                "--secure-port=" + port,
                "--bind-address=127.0.0.1",
                "--advertise-address=127.0.0.1",
                "--endpoint-reconciler-type=none",
                "--cert-dir=" + folder.resolve("certificates"),
                "--token-auth-file=" + users,
                "--authorization-mode=RBAC",
                "--service-account-issuer=test",
                "--service-account-key-file=" + key,
                "--service-account-signing-key-file=" + key,
                "--service-cluster-ip-range=10.96.0.0/24");
        servers.add(server);
        Files.writeString(folder.resolve("kubeconfig"), """
                apiVersion: v1
                kind: Config
                current-context: test
                clusters: [{name: test, cluster: {server: "https://127.0.0.1:%d", certificate-authority: certificates/apiserver.crt}}]
                users: [{name: test, user: {token: %s}}]
                contexts: [{name: test, context: {cluster: test, user: test, namespace: %s}}]
                """.formatted(port, ADMIN_TOKEN, NAMESPACE));
        server.await(() -> run("kubectl get --raw /readyz").outputAtEnd().equals("ok"));

        run("kubectl create namespace " + NAMESPACE).succeeds();
        run("kubectl label namespace " + NAMESPACE + " pod-security.kubernetes.io/enforce=restricted")
                .succeeds();
        run("kubectl create serviceaccount default").succeeds();
        run("kubectl create -f src/test/resources/deployment/operator-kinds.yaml")
                .succeeds();
        run("kubectl wait --for=condition=Established crd --all").succeeds();
    }

    /** Runs helm or kubectl against it. The line is split at spaces, and {@code more} is not. */
    Tool run(String line, Object... more) {
        return Tool.start(
                Map.of(
                        "KUBECONFIG",
                        folder.resolve("kubeconfig").toString(),
                        "KUBECACHEDIR",
                        folder.resolve("cache").toString()),
                Stream.concat(Stream.of(line.split(" ")), Stream.of(more).map(String::valueOf))
                        .toList());
    }

    JsonNode get(String object) {
        return Api.JSON.readTree(run("kubectl get -o json " + object).succeeds());
    }

    /** The value that a {name, key} reference points to. */
    String secret(JsonNode reference) {
        return secret(reference.get("name").asString(), reference.get("key").asString());
    }

    String secret(String name, String key) {
        return new String(
                Base64.getDecoder()
                        .decode(get("secret/" + name).get("data").get(key).asString()),
                UTF_8);
    }

    /** A container's variables, as the kubelet would resolve them. */
    Map<String, String> environmentOf(JsonNode container) {
        Map<String, String> environment = new HashMap<>();
        for (JsonNode variable : container.get("env")) {
            environment.put(variable.get("name").asString(), valueOf(variable));
        }
        return environment;
    }

    /** Asks whether the namespace, which enforces the restricted profile, would admit a pod. */
    Tool admit(JsonNode podSpec) {
        Path file = folder.resolve("pod.json");
        Api.JSON.writeValue(
                file, Map.of("apiVersion", "v1", "kind", "Pod", "metadata", Map.of("name", "trial"), "spec", podSpec));
        return run("kubectl create --dry-run=server -f", file);
    }

    @Override
    public void close() {
        servers.forEach(Tool::close);
    }

    private String valueOf(JsonNode variable) {
        if (variable.has("value")) {
            return variable.get("value").asString();
        }
        boolean podAddress =
                variable.at("/valueFrom/fieldRef/fieldPath").asString("").equals("status.podIP");
        return podAddress ? "127.0.0.1" : secret(variable.at("/valueFrom/secretKeyRef"));
    }
}

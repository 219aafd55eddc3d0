package dev.ballast.experts.delivery.fastdeploy;

import static dev.ballast.experts.delivery.fastdeploy.SimulatedDeployment.ENGINES_PLAN;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.testing.Api;
import dev.ballast.testing.BallastProcess;
import dev.ballast.testing.PostgresProcess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

/** Two servers on one real PostgreSQL drive a simulated deployment. Each kill -9 hits the one that is calling it. */
class FastDeployReplicasIT {
    private static final String JOB = "/jobs/served/experts";
    private static final Duration PATIENCE = Duration.ofMinutes(2);
    private static final long[][] LOADS = {{9000, 7000, 100, 100, 100, 100, 100, 100}, {1, 1, 1, 1, 1, 1, 7000, 9000}};

    private final SimulatedDeployment engine = new SimulatedDeployment();
    private List<BallastProcess> replicas;

    @Test
    void countsTriggersAndSwitchesOnceWhicheverReplicaDies() throws Exception {
        Path folder = Files.createTempDirectory(Path.of("target"), "fastdeploy-replicas");
        try (engine;
                PostgresProcess postgres = new PostgresProcess(folder).start();
                BallastProcess first = new BallastProcess(folder, "--spring.datasource.url=" + postgres.url());
                BallastProcess second = new BallastProcess(folder, "--spring.datasource.url=" + postgres.url())) {
            Stream.of(first, second)
                    .forEach(server -> server.environment("FASTDEPLOY_PASSWORD", SimulatedDeployment.PASSWORD));
            replicas = List.of(first.launch(), second.launch());
            replicas.forEach(BallastProcess::awaitHealth);
            connect();
            long version = api().get(JOB + "/placement").ok().get("version").asLong();

            CompletableFuture<BallastProcess> reader = killCallerOf("/get_per_expert_tokens_stats ");
            SimulatedDeployment.Node node = engine.nodes.get(0);
            node.snapshot = new long[][][] {LOADS, new long[2][8]};
            revive(reader);
            int polls = node.polls.get();
            until(() -> node.polls.get() > polls + 4);
            assertThat(api().get(JOB + "/loads").ok().get("counts").toString())
                    .isEqualTo(Api.JSON.writeValueAsString(LOADS));

            CompletableFuture<BallastProcess> triggerer = killCallerOf("/rearrange_experts ");
            api().post(JOB + "/rearrangements", "{}").ok();
            revive(triggerer);

            CompletableFuture<BallastProcess> switcher = killCallerOf("/rearrange_experts update_weight_from_tensor");
            engine.staged();
            switcher.get(PATIENCE.toSeconds(), TimeUnit.SECONDS);
            until(() -> !history().at("/0/state").asString().equals("STAGING"));

            assertThat(history())
                    .singleElement()
                    .satisfies(
                            change -> assertThat(change.get("state").asString()).isEqualTo("DONE"));
            assertThat(engine.triggers).hasValue(1);
            assertThat(engine.switches).hasValue(1);
            JsonNode live = api().get(JOB + "/placement").ok();
            assertThat(live.get("version").asLong()).isEqualTo(version + 1);
            assertThat(live.get("placement").toString()).isEqualTo(Api.JSON.writeValueAsString(ENGINES_PLAN));
        }
    }

    private void connect() {
        engine.nextWorkload = SimulatedDeployment.planFile(LOADS, ENGINES_PLAN);
        api().put(JOB, """
                {"layers": 2, "experts": 8, "ranks": 4, "slots": 12, "delivery": "FASTDEPLOY", "trigger": "MANUAL"}""").ok();
        Map<String, Object> link = Map.of(
                "instances",
                engine.addresses(),
                "user",
                "eplb",
                "passwordVariable",
                "FASTDEPLOY_PASSWORD",
                "safetensors",
                true,
                "pollInterval",
                "1s",
                "role",
                "PREFILL");
        api().put(JOB + "/fastdeploy", link).ok();
    }

    /** The next such call takes effect in the engine, and its caller never hears so. */
    private CompletableFuture<BallastProcess> killCallerOf(String call) {
        CompletableFuture<BallastProcess> killed = new CompletableFuture<>();
        engine.beforeNextReply.put(call, port -> {
            BallastProcess caller = replicas.stream()
                    .filter(replica -> replica.callsFrom(port))
                    .findAny()
                    .orElseThrow();
            caller.kill();
            killed.complete(caller);
        });
        return killed;
    }

    private static void revive(CompletableFuture<BallastProcess> killed) throws IOException {
        killed.orTimeout(PATIENCE.toSeconds(), TimeUnit.SECONDS).join().start();
    }

    private Api api() {
        return replicas.stream()
                .filter(replica -> replica.process().isAlive())
                .findFirst()
                .orElseThrow()
                .api();
    }

    private JsonNode history() {
        return api().get(JOB + "/rearrangements").ok().get("items");
    }

    private static void until(Callable<Boolean> condition) {
        Awaitility.await().atMost(PATIENCE).pollInterval(Duration.ofMillis(500)).until(condition);
    }
}

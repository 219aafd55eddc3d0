package dev.ballast.demo;

import java.util.Map;
import java.util.Random;
import tools.jackson.databind.JsonNode;

/** Federated clients of different speeds. Nothing is trained: their losses follow a made-up curve. */
final class GeneratedClients implements Actor {
    private static final int CLIENTS = 24;
    private static final int FAILS_ONE_IN = 25;

    private final DemoApi api;
    private final boolean asynchronous;
    private final Random random = new Random(2);
    private final double[] speeds = random.doubles(CLIENTS, 0.4, 1).toArray();
    private String path = "";

    GeneratedClients(DemoApi api, boolean asynchronous) {
        this.api = api;
        this.asynchronous = asynchronous;
    }

    @Override
    public void setUp() {
        if (asynchronous) {
            path = api.job("demo-asynchronous", "phones that never wait for each other") + "/federation";
            api.put(path, Map.of("clientsPerRound", 5, "minClients", CLIENTS, "concurrency", 8, "awaitModel", true));
        } else {
            path = api.job("demo-federated", "phones that take turns to train") + "/federation";
            api.put(path, Map.of("clientsPerRound", 5, "minClients", CLIENTS));
        }
        for (int client = 0; client < CLIENTS; client++) {
            api.put(
                    phone(client),
                    Map.of(
                            "deviceType",
                            "Android",
                            "computeCapacity",
                            20 * speeds[client],
                            "bandwidth",
                            100,
                            "samples",
                            samples(client)));
        }
    }

    @Override
    public void act(int second) {
        // Of each two turns, the aggregator has one.
        if (second % 2 == 1) {
            aggregate();
            return;
        }
        for (int client = 0; client < CLIENTS; client++) {
            JsonNode told = api.get(phone(client) + "/strategy");
            if (told.get("nextState").asString().equals("JOIN") && random.nextDouble() < speeds[client]) {
                int round = told.get("round").asInt();
                if (random.nextInt(FAILS_ONE_IN) == 0) {
                    api.post(phone(client) + "/results", Map.of("round", round, "failure", "the battery ran low"));
                    continue;
                }
                double left = Math.exp(-round / 25.0) + 0.1 * random.nextDouble();
                api.post(
                        phone(client) + "/results",
                        Map.of(
                                "round",
                                round,
                                "loss",
                                0.3 + 2 * left,
                                "accuracy",
                                0.92 - 0.75 * left,
                                "samples",
                                samples(client),
                                "seconds",
                                1 / speeds[client]));
            }
        }
    }

    private void aggregate() {
        JsonNode awaited = api.get(path).path("awaitedRound");
        if (awaited.isNumber()) {
            api.put(
                    path + "/rounds/" + awaited.asInt() + "/model",
                    Map.of("uri", "generated/round-" + awaited.asInt() + ".npz"));
        }
    }

    private String phone(int client) {
        return "%s/clients/phone-%02d".formatted(path, client);
    }

    private static int samples(int client) {
        return 200 + 40 * client;
    }
}

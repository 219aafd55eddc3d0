package dev.ballast.demo;

import java.util.Map;
import java.util.Random;
import tools.jackson.databind.JsonNode;

/** Federated clients of different speeds. Nothing is trained: their losses follow a made-up curve. */
final class GeneratedClients implements Actor {
    private static final int CLIENTS = 24;

    private final DemoApi api;
    private final Random random = new Random(2);
    private final double[] speeds = random.doubles(CLIENTS, 0.4, 1).toArray();
    private String path = "";

    GeneratedClients(DemoApi api) {
        this.api = api;
    }

    @Override
    public void setUp() {
        path = api.job("demo-federated", "phones that take turns to train") + "/federation";
        api.put(path, Map.of("clientsPerRound", 5, "minClients", CLIENTS));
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
        for (int client = 0; client < CLIENTS; client++) {
            JsonNode told = api.get(phone(client) + "/strategy");
            if (told.get("nextState").asString().equals("JOIN") && random.nextDouble() < speeds[client]) {
                int round = told.get("round").asInt();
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

    private String phone(int client) {
        return "%s/clients/phone-%02d".formatted(path, client);
    }

    private static int samples(int client) {
        return 200 + 40 * client;
    }
}

package dev.ballast.proof;

import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import tools.jackson.databind.JsonNode;

/** Client n reports 10^n samples, so each digit of a round's total shows how often one result counted. */
final class FederationWorkload implements Workload {
    private static final String JOB = "/jobs/federated/federation";
    private static final int CLIENTS = 4;

    private final Client client;
    private final History history;

    FederationWorkload(Client client, History history) {
        this.client = client;
        this.history = history;
        client.put(JOB, Map.of("clientsPerRound", 3, "overSelection", 1, "minClients", CLIENTS, "rounds", 100_000));
        for (int number = 0; number < CLIENTS; number++) {
            client.put(JOB + "/clients/phone-" + number, "{}");
        }
    }

    @Override
    public String ledger() {
        return "results";
    }

    @Override
    public List<Runnable> clients() {
        return IntStream.range(0, CLIENTS)
                .<Runnable>mapToObj(number -> () -> train(number))
                .toList();
    }

    private void train(int number) {
        String own = JOB + "/clients/phone-" + number;
        long asked = System.nanoTime();
        JsonNode strategy = client.get(own + "/strategy?wait=1s");
        if (strategy.get("nextState").asString().equals("JOIN")) {
            int round = strategy.get("round").asInt();
            history.reading("the round", round, asked);
            Traffic.pause(100);
            client.post(
                    own + "/results", Map.of("round", round, "loss", 0.5, "samples", samplesOf(number), "seconds", 1));
            history.write(ledger(), round + "/" + number, true);
        }
    }

    @Override
    public void audit() {
        for (JsonNode round : client.list(JOB + "/rounds")) {
            for (int number = 0; number < CLIENTS; number++) {
                long times = round.get("samples").asLong() / samplesOf(number) % 10;
                history.tally(ledger(), round.get("number") + "/" + number, times);
            }
        }
    }

    static long samplesOf(int number) {
        return Math.round(Math.pow(10, number));
    }
}

package dev.ballast.proof;

import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/**
 * Clients of different speeds, and an aggregator that publishes each round's model. Client n reports 10^n samples, so
 * each digit of a round's total shows how many of its results counted there: a stale one, a fresh one, or both.
 */
final class AsynchronousFederationWorkload implements Workload {
    private static final String JOB = "/jobs/asynchronous/federation";
    private static final int CLIENTS = 4;

    private final Client client;
    private final History history;
    private final Map<String, Integer> counted = new ConcurrentHashMap<>();

    AsynchronousFederationWorkload(Client client, History history) {
        this.client = client;
        this.history = history;
        client.put(
                JOB,
                Map.of(
                        "clientsPerRound",
                        2,
                        "concurrency",
                        3,
                        "maxStaleness",
                        3,
                        "awaitModel",
                        true,
                        "initialModel",
                        model(0)));
        for (int number = 0; number < CLIENTS; number++) {
            client.put(JOB + "/clients/phone-" + number, "{}");
        }
    }

    @Override
    public String ledger() {
        return "updates and models";
    }

    @Override
    public List<Runnable> clients() {
        Stream<Runnable> phones = IntStream.range(0, CLIENTS).mapToObj(number -> () -> train(number));
        return Stream.concat(phones, Stream.<Runnable>of(this::aggregate)).toList();
    }

    private void train(int number) {
        String own = JOB + "/clients/phone-" + number;
        JsonNode strategy = client.get(own + "/strategy?wait=1s");
        if (!strategy.get("nextState").asString().equals("JOIN")) {
            return;
        }
        int round = strategy.get("round").asInt();
        history.claim(
                "the model after round " + (round - 1), strategy.get("model").asString());
        Traffic.pause(100 * (number + 1));
        JsonNode receipt =
                client.post(own + "/results", Map.of("round", round, "samples", FederationWorkload.samplesOf(number)));
        if (receipt.get("counted").asBoolean()) {
            int countedIn = receipt.get("countedIn").asInt();
            String id = countedIn + "/" + number;
            history.write(ledger(), id + "/" + counted.merge(id, 1, Integer::sum), true);
            history.claim("the staleness of " + round + "/" + number, countedIn - round);
            history.claim("the staleness of " + round + "/" + number, receipt.get("staleness"));
        }
    }

    private void aggregate() {
        JsonNode task = client.get(JOB + "/aggregation?wait=1s");
        if (task.hasNonNull("round")) {
            int round = task.get("round").asInt();
            long samples = client.list(JOB + "/rounds/" + round + "/updates").stream()
                    .mapToLong(update -> update.at("/result/samples").asLong())
                    .sum();
            history.claim("the samples of asynchronous round " + round, samples);
            history.claim("the model after round " + round, model(round));
            client.put(JOB + "/rounds/" + round + "/model", Map.of("uri", model(round)));
            history.write(ledger(), model(round), true);
        }
    }

    @Override
    public void audit() {
        for (JsonNode round : client.list(JOB + "/rounds")) {
            int index = round.get("number").asInt();
            history.claim("the samples of asynchronous round " + index, round.get("samples"));
            history.tally(ledger(), model(index), round.hasNonNull("model") ? 1 : 0);
            for (int number = 0; number < CLIENTS; number++) {
                String id = index + "/" + number;
                long times = round.get("samples").asLong() / FederationWorkload.samplesOf(number) % 10;
                long second = counted.getOrDefault(id, 0) > 1 && times > 1 ? 1 : 0;
                history.tally(ledger(), id + "/1", times - second);
                history.tally(ledger(), id + "/2", second);
            }
        }
    }

    private static String model(int round) {
        return "models/" + round;
    }
}

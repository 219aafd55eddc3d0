package dev.ballast.proof;

import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import tools.jackson.databind.JsonNode;

/** Each report fills a window, for which a timer on some replica must trigger exactly once. */
final class TriggerWorkload implements Workload {
    private static final String JOB = "/jobs/triggered/experts";

    private final Client client;
    private final History history;
    private final Set<Long> skipped = new HashSet<>();
    private int reports;
    private long filled = -1;

    TriggerWorkload(Client client, History history) {
        this.client = client;
        this.history = history;
        client.put(JOB, """
                {"layers": 2, "experts": 12, "ranks": 3, "slots": 15, "trigger": "AUTO", "delivery": "IMMEDIATE",
                 "minTokens": 1, "minGain": 0, "coolDown": "0s", "history": 100000}""");
    }

    @Override
    public String ledger() {
        return "triggers";
    }

    @Override
    public List<Runnable> clients() {
        return List.of(() -> {
            if (isTriggered()) {
                client.get(JOB + "/rearrangements?limit=5").get("items").forEach(this::noteIfSkipped);
                Map<String, Object> report = Map.of("counts", Traffic.skewedLoads(2, 12));
                String path = JOB + "/loads";
                long open = openWindow();
                client.withKey(++reports).post(path, report);
                filled = open;
                history.write(ledger(), reports, true);
            }
            Traffic.pause(100);
        });
    }

    private void noteIfSkipped(JsonNode rearrangement) {
        if (Traffic.isSkipped(rearrangement)) {
            skipped.add(rearrangement.get("id").asLong());
        }
    }

    private boolean isTriggered() {
        return openWindow() > filled;
    }

    private long openWindow() {
        long asked = System.nanoTime();
        long number = client.get(JOB + "/loads").at("/window/number").asLong();
        history.reading("the open window", number, asked);
        return number;
    }

    /** The nth rearrangement answers the nth report, so one too many was "never sent", and one too few is "lost". */
    @Override
    public void audit() {
        org.awaitility.Awaitility.await("the last trigger")
                .atMost(Duration.ofMinutes(2))
                .until(this::isTriggered);
        List<JsonNode> kept = client.list(JOB + "/rearrangements");
        kept.forEach(this::noteIfSkipped);
        int triggered = skipped.size()
                + (int) kept.stream().filter(each -> !Traffic.isSkipped(each)).count();
        IntStream.rangeClosed(1, triggered).forEach(number -> history.tally(ledger(), number, 1));
    }
}

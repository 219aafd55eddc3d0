package dev.ballast.proof;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Each report fills a window, for which a timer on some replica must trigger exactly once. */
final class TriggerWorkload implements Workload {
    private static final String JOB = "/jobs/triggered/experts";

    private final Client client;
    private final History history;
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
        int triggered = client.list(JOB + "/rearrangements").size();
        IntStream.rangeClosed(1, triggered).forEach(number -> history.tally(ledger(), number, 1));
    }
}

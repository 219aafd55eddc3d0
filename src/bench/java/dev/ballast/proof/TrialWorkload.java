package dev.ballast.proof;

import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import tools.jackson.databind.JsonNode;

/** An operator runs one trial after another on two replicas whose steps are a tenth faster under Ballast. */
final class TrialWorkload implements Workload {
    private static final String JOB = "/jobs/trials/experts";
    private static final int[] START = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 0, 1, 2};
    private static final double SPEEDUP = 1.1;

    private final Client client;
    private final History history;
    private final long[][] counts = Traffic.skewedLoads(2, 12);
    private long trial;

    TrialWorkload(Client client, History history) {
        this.client = client;
        this.history = history;
        client.put(JOB, """
                {"layers": 2, "experts": 12, "ranks": 3, "slots": 15, "delivery": "ENGINE"}""");
    }

    @Override
    public String ledger() {
        return "trials";
    }

    @Override
    public List<Runnable> clients() {
        return List.of(new Replica("a"), new Replica("b"), this::watch);
    }

    /** An answered cycle is never lost, so each replica is at the last one that it sent. */
    @Override
    public void audit() {
        for (JsonNode replica : client.get(JOB + "/replicas")) {
            String name = replica.get("name").asString();
            LongStream.rangeClosed(1, replica.get("cycle").asLong())
                    .forEach(cycle -> history.tally(ledger(), name + cycle, 1));
        }
    }

    /** A trial's evidence only grows, and a lost or doubled cycle would put a step in the wrong arm and spoil its figure. */
    private void watch() {
        Traffic.pause(300);
        if (trial == 0 && client.get(JOB + "/replicas").isEmpty()) {
            return;
        }
        long from = System.nanoTime();
        JsonNode seen = trial == 0 ? null : client.get(JOB + "/trials/" + trial);
        if (seen != null) {
            history.reading(
                    "comparisons of trial " + trial, seen.get("comparisons").asLong(), from);
            if (seen.hasNonNull("speedup") && Math.abs(seen.get("speedup").asDouble() - SPEEDUP) > 1e-3) {
                history.add(new Fact.Surprise("a trial mismeasured: " + seen));
            }
        }
        if (seen == null || !seen.get("verdict").asString().equals("RUNNING")) {
            trial++;
            history.claim("the id of trial " + trial, trial);
            history.claim(
                    "the id of trial " + trial,
                    client.withKey("trial " + trial)
                            .post(JOB + "/trials", Map.of())
                            .get("id"));
        }
    }

    private final class Replica implements Runnable {
        private final String name;
        private Object held = new int[][] {START, START};
        private boolean own = true;
        private int cycle;

        Replica(String name) {
            this.name = name;
        }

        @Override
        public void run() {
            String path = JOB + "/replicas/" + name + "/cycles/" + ++cycle;
            Map<String, Object> band =
                    Map.of("phase", "DECODE", "tokens", 512, "steps", 1000, "seconds", own ? 20 * SPEEDUP : 20);
            Map<String, Object> body = Map.of("placement", held, "counts", counts, "timing", List.of(band));
            history.claim(path, client.put(path, body));
            history.write(ledger(), name + cycle, true);
            JsonNode again = client.put(path, body);
            history.claim(path, again);
            own = again.get("shadow").asBoolean();
            held = own ? new int[][] {START, START} : again.get("placement");
            Traffic.pause(100);
        }
    }
}

package dev.ballast.proof;

import java.util.List;
import java.util.Map;
import tools.jackson.databind.JsonNode;

/** Two workers on a lease add up vectors. However long Ballast is down, they must stay in their first generation. */
final class CollectiveWorkload implements Workload {
    private static final String ROSTER = "/jobs/steady/roster";
    private static final int WORKERS = 2;

    private final Client client;
    private final History history;
    private int steps;

    CollectiveWorkload(Client client, History history) {
        this.client = client;
        this.history = history;
        client.put(ROSTER, Map.of("maxWorkers", WORKERS, "lease", "30s"));
        for (int rank = 0; rank < WORKERS; rank++) {
            client.put(ROSTER + "/members/worker-" + rank, Map.of("endpoint", "127.0.0.1:" + (6170 + rank)));
        }
    }

    @Override
    public String ledger() {
        return "contributions";
    }

    @Override
    public List<Runnable> clients() {
        return List.of(this::reduce, () -> {
            audit();
            Traffic.pause(500);
        });
    }

    private void reduce() {
        String collective = ROSTER + "/collectives/step-" + ++steps;
        for (int rank = 0; rank < WORKERS; rank++) {
            int[] own = new int[WORKERS];
            own[rank] = 1;
            client.put(
                    collective + "/members/worker-" + rank,
                    Map.of("generation", 1, "operation", "ALL_REDUCE", "value", own));
            history.write(ledger(), steps + "/" + rank, true);
            Traffic.pause(100);
        }
        JsonNode sum = client.get(collective + "?generation=1").path("result");
        for (int rank = 0; rank < WORKERS; rank++) {
            history.tally(ledger(), steps + "/" + rank, sum.path(rank).asLong(0));
        }
    }

    @Override
    public void audit() {
        for (int rank = 0; rank < WORKERS; rank++) {
            JsonNode standing = client.post(ROSTER + "/members/worker-" + rank + "/heartbeat", "{}");
            history.claim(
                    "a steady worker",
                    standing.get("state").asString() + " in generation " + standing.get("generation"));
        }
    }
}

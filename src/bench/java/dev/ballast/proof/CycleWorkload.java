package dev.ballast.proof;

import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import tools.jackson.databind.JsonNode;

/** Two replicas of an engine ask each cycle twice, as their ranks would, and carry out the answer. */
final class CycleWorkload implements Workload {
    private static final String JOB = "/jobs/engines/experts";
    private static final int[] START = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 0, 1, 2};

    private final Client client;
    private final History history;

    CycleWorkload(Client client, History history) {
        this.client = client;
        this.history = history;
        client.put(JOB, """
                {"layers": 2, "experts": 12, "ranks": 3, "slots": 15, "delivery": "ENGINE", "replicasAtOnce": 2,
                 "movePrice": 0, "history": 100000}""");
    }

    @Override
    public String ledger() {
        return "cycles";
    }

    @Override
    public List<Runnable> clients() {
        return List.of(new Replica("a"), new Replica("b"));
    }

    /** A cycle that was answered with moves has one rearrangement, and no other cycle has any. */
    @Override
    public void audit() {
        List<JsonNode> all = client.list(JOB + "/rearrangements");
        all.stream()
                .collect(Collectors.groupingBy(
                        each -> each.at("/transitions/0/reason").asString(), Collectors.counting()))
                .forEach((cycle, times) -> history.tally(ledger(), cycle, times));
        all.stream()
                .filter(each -> !each.get("state").asString().matches("DONE|STAGING"))
                .forEach(each -> history.add(new Fact.Surprise("a plan that was carried out ended so: " + each)));
    }

    private final class Replica implements Runnable {
        private final String name;
        private Object held = new int[][] {START, START};
        private int cycle;

        Replica(String name) {
            this.name = name;
        }

        @Override
        public void run() {
            String path = JOB + "/replicas/" + name + "/cycles/" + ++cycle;
            Map<String, Object> body = Map.of("placement", held, "counts", Traffic.skewedLoads(2, 12));
            history.claim(path, client.put(path, body));
            JsonNode again = client.put(path, body);
            history.claim(path, again);
            if (again.hasNonNull("rearrangement")) {
                history.write(ledger(), "planned for cycle %d of replica %s".formatted(cycle, name), true);
            }
            held = again.get("placement");
            Traffic.pause(100);
        }
    }
}

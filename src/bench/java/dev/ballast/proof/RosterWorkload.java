package dev.ballast.proof;

import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.IntStream;
import tools.jackson.databind.JsonNode;

/** Workers of an elastic roster come and go, and note the rank that each generation gives them. */
final class RosterWorkload implements Workload {
    private static final String ROSTER = "/jobs/elastic/roster";
    private static final int WORKERS = 4;

    private final Client client;
    private final History history;

    RosterWorkload(Client client, History history) {
        this.client = client;
        this.history = history;
        client.put(ROSTER, Map.of("minWorkers", 2, "maxWorkers", WORKERS, "lastCall", "100ms", "lease", "0s"));
    }

    @Override
    public String ledger() {
        return "memberships";
    }

    @Override
    public List<Runnable> clients() {
        return IntStream.range(0, WORKERS).<Runnable>mapToObj(Worker::new).toList();
    }

    /** Each worker has read back each of its writes. */
    @Override
    public void audit() {
        long asked = System.nanoTime();
        history.reading("the generation", client.get(ROSTER).get("generation").asLong(), asked);
    }

    private final class Worker implements Runnable {
        private final int number;
        private final String name;
        private final String path;
        private int lives;

        Worker(int number) {
            this.number = number;
            this.name = "worker-" + number;
            this.path = ROSTER + "/members/" + name;
        }

        @Override
        public void run() {
            String life = name + "-" + ++lives;
            client.put(path, Map.of("endpoint", "127.0.0.1:" + (6170 + number), "incarnation", life));
            history.write(ledger(), life + " joins", true);
            JsonNode seen = look(0);
            for (int looks = ThreadLocalRandom.current().nextInt(4); looks > 0; looks--) {
                seen = look(seen.get("generation").asLong());
            }
            history.tally(ledger(), life + " joins", hasLeft(seen) ? 0 : 1);

            client.send("DELETE", path + "?incarnation=" + life, null).ok();
            history.write(ledger(), life + " leaves", true);
            Traffic.pause(200);
            history.tally(ledger(), life + " leaves", hasLeft(look(0)) ? 1 : 0);
        }

        private JsonNode look(long after) {
            long asked = System.nanoTime();
            JsonNode member = client.get(path + "?wait=500ms&after=" + after);
            long generation = member.get("generation").asLong();
            history.reading("the generation", generation, asked);
            if (member.get("state").asString().equals("ASSIGNED")) {
                history.claim("rank %s of generation %d".formatted(member.get("rank"), generation), name);
                history.claim("the rank of %s in generation %d".formatted(name, generation), member.get("rank"));
                history.claim("the size of generation " + generation, member.get("size"));
            }
            return member;
        }

        private static boolean hasLeft(JsonNode member) {
            return member.get("state").asString().equals("LEFT");
        }
    }
}

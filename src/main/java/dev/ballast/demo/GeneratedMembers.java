package dev.ballast.demo;

import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;

/** Two rosters: an elastic job whose last worker keeps dying and coming back, and a job that two workers never join. */
final class GeneratedMembers implements Actor {
    private static final int WORKERS = 8;
    private static final int CYCLE = 40;
    private static final Set<Integer> ABSENT = Set.of(3, 7);

    private final DemoApi api;
    private String elastic = "";
    private String stuck = "";

    GeneratedMembers(DemoApi api) {
        this.api = api;
    }

    @Override
    public void setUp() {
        elastic = api.job("demo-training", "an elastic job that loses a worker now and then") + "/roster";
        api.put(elastic, Map.of("minWorkers", 4, "maxWorkers", WORKERS, "lease", "10s", "lastCall", "3s"));
        IntStream.range(0, WORKERS - 1)
                .forEach(worker -> register(elastic, worker, Map.of("rack", "rack-" + worker / 4)));
        stuck = api.job("demo-stuck", "a job that two workers never join") + "/roster";
        api.put(stuck, Map.of("minWorkers", WORKERS, "maxWorkers", WORKERS));
        present().forEach(worker -> register(stuck, worker, Map.of("index", worker)));
    }

    @Override
    public void act(int second) {
        if (second % CYCLE == 0) {
            register(elastic, WORKERS - 1, Map.of("rack", "rack-1"));
        }
        if (second % 2 == 0) {
            IntStream.range(0, second % CYCLE < CYCLE / 4 ? WORKERS : WORKERS - 1)
                    .forEach(worker -> beat(elastic, worker, Map.of("step", 5 * second)));
            present().forEach(worker -> beat(stuck, worker, Map.of()));
        }
    }

    private static IntStream present() {
        return IntStream.range(0, WORKERS).filter(worker -> !ABSENT.contains(worker));
    }

    /** The addresses are from the range kept for examples, and nobody calls them. */
    private void register(String roster, int worker, Map<String, ?> more) {
        Map<String, Object> member = new HashMap<>(more);
        member.put("endpoint", "192.0.2.%d:%d".formatted(11 + worker / 2, 6170 + worker % 2));
        api.put(roster + "/members/worker-" + worker, member);
    }

    private void beat(String roster, int worker, Map<String, ?> progress) {
        api.post(roster + "/members/worker-" + worker + "/heartbeat", progress);
    }
}

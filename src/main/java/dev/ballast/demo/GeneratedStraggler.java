package dev.ballast.demo;

import java.util.List;
import java.util.Map;

/** A roster in which a spare takes over from a worker that crashes, and another worker is slow. */
final class GeneratedStraggler implements Actor {
    private static final List<String> MEMBERS = List.of("worker-0", "worker-1", "worker-2", "worker-3", "spare");
    private static final String SLOW = "worker-1";
    private static final String CRASHING = "worker-2";
    private static final int CRASH_AT = 3;
    private static final String LAST_LINES = """
            Traceback (most recent call last):
              File "train.py", line 88, in step
                loss.backward()
            RuntimeError: out of memory (generated)""";

    private final DemoApi api;
    private String path = "";
    private long began;

    GeneratedStraggler(DemoApi api) {
        this.api = api;
    }

    @Override
    public void setUp() {
        path = api.job("demo-straggler", "a spare has taken over, and one worker is slow") + "/roster";
        api.put(path, Map.of("minWorkers", MEMBERS.size() - 1, "maxWorkers", MEMBERS.size() - 1));
        MEMBERS.forEach(name -> api.put(
                path + "/members/" + name,
                Map.of("endpoint", "192.0.2.%d:6170".formatted(31 + MEMBERS.indexOf(name)))));
        began = System.nanoTime();
    }

    @Override
    public void act(int second) {
        if (second == CRASH_AT) {
            api.post(
                    path + "/members/" + CRASHING + "/failures",
                    Map.of("generation", 1, "exitStatus", 1, "lastLines", LAST_LINES, "next", "LEAVE"));
        }
        double elapsed = (System.nanoTime() - began) / 1e9;
        for (String name : MEMBERS) {
            if (second < CRASH_AT || !name.equals(CRASHING)) {
                api.post(
                        path + "/members/" + name + "/heartbeat",
                        Map.of(
                                "step",
                                Math.round(4 * elapsed),
                                "busySeconds",
                                elapsed * (name.equals(SLOW) ? 0.95 : 0.55)));
            }
        }
    }
}

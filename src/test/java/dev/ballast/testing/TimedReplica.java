package dev.ballast.testing;

import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import tools.jackson.databind.JsonNode;

/** Stands in for an engine that times its steps. Its own balancer keeps the start-up layout, and its timings are made up. */
public final class TimedReplica {
    public static final long[][] COUNTS = {
        {900_000, 700_000, 100_000, 50_000, 40_000, 30_000, 20_000, 10_000},
        {10_000, 20_000, 30_000, 40_000, 50_000, 100_000, 700_000, 900_000}
    };
    public static final int[] START_ROW =
            IntStream.range(0, 12).map(slot -> slot % 8).toArray();
    private static final Object START = List.of(START_ROW, START_ROW);
    private static final Map<String, ?> COSTS = Map.of(
            "exchange",
            "NONE",
            "expertRead",
            10,
            "expertPick",
            0.1,
            "computeFixed",
            20,
            "networkToken",
            0,
            "linkToken",
            0,
            "exchangeFixed",
            50);

    private final Api api;
    private final String path;
    private final double speedup;
    private Object held = START;
    private boolean ownBalancer = true;
    private double stallSeconds;
    private int cycles;

    /** Under Ballast its steps are {@code speedup} times as fast. */
    public TimedReplica(Api api, String experts, String name, double speedup) {
        this.api = api;
        this.path = experts + "/replicas/" + name;
        this.speedup = speedup;
    }

    public static void declare(Api api, String experts, boolean shadow) {
        api.put(
                        experts,
                        Map.of(
                                "layers",
                                2,
                                "experts",
                                8,
                                "ranks",
                                4,
                                "slots",
                                12,
                                "delivery",
                                "ENGINE",
                                "shadow",
                                shadow,
                                "costs",
                                COSTS,
                                "batch",
                                1024,
                                "picks",
                                2))
                .ok();
    }

    /** Sends cycles until the latest trial ends, and returns it. */
    public static JsonNode runToVerdict(Api api, String experts, List<TimedReplica> replicas) {
        for (int round = 0; round < 200; round++) {
            replicas.forEach(TimedReplica::cycle);
            JsonNode trial = api.get(experts + "/trials?limit=1").ok().at("/items/0");
            if (!trial.get("verdict").asString().equals("RUNNING")) {
                return trial;
            }
        }
        throw new AssertionError(
                "no verdict: " + api.get(experts + "/trials?limit=1").ok());
    }

    public JsonNode cycle() {
        double seconds = ownBalancer ? 100 : 100 / speedup;
        return cycle(List.of(Map.of("phase", "DECODE", "tokens", 1024, "steps", 900, "seconds", seconds)));
    }

    /** It stands still whenever Ballast takes over, which a trial must charge to neither arm. */
    public JsonNode cycle(List<?> timing) {
        JsonNode answer = api.put(
                        path + "/cycles/" + ++cycles + "?wait=1m",
                        Map.of("placement", held, "counts", COUNTS, "timing", timing, "stallSeconds", stallSeconds))
                .ok();
        boolean shadow = answer.get("shadow").asBoolean();
        stallSeconds = ownBalancer && !shadow ? 2 : 0;
        ownBalancer = shadow;
        held = shadow ? START : answer.get("placement");
        return answer;
    }
}

package dev.ballast.demo;

import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.Shape;
import java.util.Arrays;
import java.util.Map;
import java.util.Random;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Replicas of an engine that moves its own weights. In shadow mode they keep the placement that they started with. */
final class GeneratedReplicas implements Actor {
    private static final Shape SHAPE = new Shape(12, 64, 16, 80, 2, 0);
    private static final int REPLICAS = 3;
    private static final int CYCLE_EVERY = 6;

    private final DemoApi api;
    private final boolean shadow;
    private final Random random = new Random(2);
    private final Popularity popularity = new Popularity(SHAPE.layers(), SHAPE.experts(), random);
    private final int[][][] held = new int[REPLICAS][][];
    private String path = "";

    GeneratedReplicas(DemoApi api, boolean shadow) {
        this.api = api;
        this.shadow = shadow;
    }

    @Override
    public void setUp() {
        path = api.job(
                        shadow ? "demo-shadow" : "demo-fleet",
                        shadow
                                ? "engines that Ballast only watches"
                                : "three replicas of an engine, which take turns to move")
                + "/experts";
        api.put(
                path,
                Map.of(
                        "layers",
                        SHAPE.layers(),
                        "experts",
                        SHAPE.experts(),
                        "ranks",
                        SHAPE.ranks(),
                        "slots",
                        SHAPE.slots(),
                        "nodes",
                        SHAPE.nodes(),
                        "delivery",
                        "ENGINE",
                        "shadow",
                        shadow));
        Arrays.fill(held, Placements.initial(SHAPE));
    }

    @Override
    public void act(int second) {
        int replica = second % CYCLE_EVERY;
        if (replica >= REPLICAS) {
            return;
        }
        if (replica == 0) {
            popularity.drift();
        }
        long[][] rankLoads = Stream.of(Placements.rankLoads(popularity.counts(), held[replica], SHAPE.ranks()))
                .map(row -> DoubleStream.of(row).mapToLong(Math::round).toArray())
                .toArray(long[][]::new);
        JsonNode answer = api.ask(
                path + "/replicas/decode-" + replica + "/cycles/" + second / CYCLE_EVERY,
                Map.of("placement", held[replica], "counts", popularity.counts(), "rankLoads", rankLoads));
        held[replica] = JsonMapper.shared().treeToValue(answer.get("placement"), int[][].class);
    }
}

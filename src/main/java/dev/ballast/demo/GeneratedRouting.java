package dev.ballast.demo;

import dev.ballast.experts.planner.Costs;
import dev.ballast.experts.planner.Exchange;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A model that reports the experts of single tokens. A token's picks mostly stay within its topic, which a plan can use. */
final class GeneratedRouting implements Actor {
    private static final int LAYERS = 2;
    private static final int EXPERTS = 32;
    private static final int TOPICS = 4;
    private static final int PICKS = 4;
    private static final int BATCH = 256;
    private static final int SAMPLE_EVERY = 10;

    private final DemoApi api;
    private final Random random = new Random(4);
    private String path = "";

    GeneratedRouting(DemoApi api) {
        this.api = api;
    }

    @Override
    public void setUp() {
        path = api.job(
                        "demo-routing",
                        "a model that samples its routing, so that plans also save traffic between nodes")
                + "/experts";
        Costs costs = new Costs(Exchange.NODE, 11.3, 0.068, 20, 0.47, 0.11, 47, null, null);
        api.put(
                path,
                Map.of(
                        "costs",
                        costs,
                        "picks",
                        PICKS,
                        "batch",
                        BATCH,
                        "layers",
                        LAYERS,
                        "experts",
                        EXPERTS,
                        "ranks",
                        8,
                        "slots",
                        48,
                        "nodes",
                        2,
                        "delivery",
                        "IMMEDIATE",
                        "minTokens",
                        1));
    }

    @Override
    public void act(int second) {
        if (second % SAMPLE_EVERY == 0) {
            api.post(
                    path + "/routing?batch=" + BATCH,
                    Stream.generate(this::token).limit(4 * BATCH).toList());
        }
    }

    private int[][] token() {
        int topic = random.nextInt(TOPICS);
        return Stream.generate(() -> IntStream.generate(() -> pick(topic))
                        .distinct()
                        .limit(PICKS)
                        .toArray())
                .limit(LAYERS)
                .toArray(int[][]::new);
    }

    /** Low ids are the popular ones. */
    private int pick(int topic) {
        int place = (int) (Math.pow(random.nextDouble(), 2) * EXPERTS / TOPICS);
        return place * TOPICS + (random.nextInt(10) == 0 ? random.nextInt(TOPICS) : topic);
    }
}

package dev.ballast.demo;

import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import tools.jackson.databind.JsonNode;

/** The ranks of a model whose experts' popularity drifts. Each takes its own time over an instruction. */
final class GeneratedRanks implements Actor {
    private static final int LAYERS = 24;
    private static final int EXPERTS = 128;
    private static final int RANKS = 32;
    private static final int REPORT_EVERY = 4;

    private static final Map<String, String> ANSWERS =
            Map.of("STAGE", "STAGED", "SWITCH", "SWITCHED", "ABORT", "ABORTED");

    private final DemoApi api;
    private final Random random = new Random(1);
    private final Popularity popularity = new Popularity(LAYERS, EXPERTS, random);
    private String path = "";

    GeneratedRanks(DemoApi api) {
        this.api = api;
    }

    @Override
    public void setUp() {
        path = api.job("demo-serving", "a mixture-of-experts model whose traffic drifts") + "/experts";
        api.put(
                path,
                Map.of(
                        "layers",
                        LAYERS,
                        "experts",
                        EXPERTS,
                        "ranks",
                        RANKS,
                        "slots",
                        EXPERTS + RANKS,
                        "nodes",
                        4,
                        "expertBytes",
                        44_000_000,
                        "coolDown",
                        "15s"));
    }

    @Override
    public void act(int second) {
        if (second % REPORT_EVERY == 0) {
            popularity.drift();
            IntStream.range(0, RANKS)
                    .forEach(rank -> api.post(path + "/loads", Map.of("rank", rank, "counts", popularity.counts())));
        }
        for (JsonNode rank : api.get(path).at("/rearrangement/missingRanks")) {
            if (random.nextInt(3) > 0) {
                obey(rank.asInt(), second);
            }
        }
    }

    private void obey(int rank, int second) {
        JsonNode told = api.get(path + "/ranks/" + rank + "/instruction");
        String phase = ANSWERS.get(told.get("action").asString());
        if (phase != null) {
            api.post(
                    path + "/rearrangements/" + told.get("rearrangement").asLong() + "/acks",
                    Map.of("rank", rank, "phase", phase, "step", 20 * second + 100));
        }
    }
}

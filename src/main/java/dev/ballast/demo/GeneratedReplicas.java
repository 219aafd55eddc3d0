package dev.ballast.demo;

import dev.ballast.experts.planner.Shape;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;

/** A fleet of generated engines, each of which sends a cycle every second. */
final class GeneratedReplicas implements Actor {
    static final Shape SHAPE = new Shape(4, 64, 16, 80, 2, 0);

    private static final int REPLICAS = 4;
    private static final int TRIAL_AT = 6;
    private static final int SILENT_FROM = 8;

    /** What happens to a fleet without the operator. */
    enum Story {
        TRIAL("demo-fleet", "a fleet that goes from shadow mode into a trial"),
        SHADOW("demo-shadow", "engines that Ballast only watches; take them live"),
        TROUBLE("demo-trouble", "a live fleet, in which a replica falls silent");

        private final String job;
        private final String description;

        Story(String job, String description) {
            this.job = job;
            this.description = description;
        }
    }

    private final DemoApi api;
    private final Story story;
    private final Random random = new Random(2);
    private final Popularity popularity = new Popularity(SHAPE.layers(), SHAPE.experts(), random);
    private List<GeneratedEngine> engines = List.of();
    private String path = "";

    GeneratedReplicas(DemoApi api, Story story) {
        this.api = api;
        this.story = story;
    }

    @Override
    public void setUp() {
        path = api.job(story.job, story.description) + "/experts";
        api.put(
                path,
                Map.of(
                        "layers", SHAPE.layers(),
                        "experts", SHAPE.experts(),
                        "ranks", SHAPE.ranks(),
                        "slots", SHAPE.slots(),
                        "nodes", SHAPE.nodes(),
                        "delivery", "ENGINE",
                        "shadow", story != Story.TROUBLE));
        engines = IntStream.range(0, story == Story.TRIAL ? REPLICAS : 2)
                .mapToObj(number -> new GeneratedEngine(api, path + "/replicas/decode-" + number, random))
                .toList();
    }

    @Override
    public void act(int second) {
        popularity.drift();
        boolean oneIsGone = story == Story.TROUBLE && second >= SILENT_FROM;
        engines.stream().skip(oneIsGone ? 1 : 0).forEach(engine -> engine.cycle(second, popularity.counts()));
        if (story == Story.TRIAL
                && second == TRIAL_AT
                && api.get(path + "/trials").get("items").isEmpty()) {
            api.post(path + "/trials", Map.of());
        }
    }
}

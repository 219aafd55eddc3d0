package dev.ballast.demo;

import dev.ballast.experts.planner.Shape;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import tools.jackson.databind.JsonNode;

/** A fleet of generated engines, whose cycles take seconds where real ones take minutes. */
final class GeneratedReplicas implements Actor {
    static final Shape SHAPE = new Shape(4, 64, 16, 80, 2, 0);

    private static final int TRIAL_AT = 6;
    private static final int SILENT_FROM = 12;

    /** What happens to a fleet without the operator. */
    enum Story {
        TRIAL("demo-fleet", "a fleet that goes from shadow mode into a trial", 4, 5),
        SHADOW("demo-shadow", "engines that Ballast only watches; take them live", 2, 3),
        TROUBLE("demo-trouble", "a live fleet, in which a replica falls silent", 2, 4);

        private final String job;
        private final String description;
        private final int replicas;
        private final int cycleSeconds;

        Story(String job, String description, int replicas, int cycleSeconds) {
            this.replicas = replicas;
            this.cycleSeconds = cycleSeconds;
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
    private int cycles;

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
        engines = IntStream.range(0, story.replicas)
                .mapToObj(number -> new GeneratedEngine(api, path + "/replicas/decode-" + number, random))
                .toList();
    }

    @Override
    public void act(int second) {
        JsonNode trial = api.get(path + "/trials?limit=1").at("/items/0");
        if (story == Story.TRIAL && second == TRIAL_AT && trial.isMissingNode()) {
            api.post(path + "/trials", Map.of());
        }
        // Nobody wants to wait long for a verdict, but plans for every second would keep a core busy.
        boolean hurried =
                trial.path("verdict").asString("").equals("RUNNING") || (story == Story.TRIAL && second < TRIAL_AT);
        if (hurried || second % story.cycleSeconds == 0) {
            popularity.drift();
            cycles++;
            boolean oneIsGone = story == Story.TROUBLE && second >= SILENT_FROM;
            engines.stream().skip(oneIsGone ? 1 : 0).forEach(engine -> engine.cycle(cycles, popularity.counts()));
        }
    }
}

package dev.ballast.demo;

import static dev.ballast.demo.GeneratedReplicas.SHAPE;
import static java.util.Objects.requireNonNull;

import dev.ballast.experts.planner.Costs;
import dev.ballast.experts.planner.Dispatch;
import dev.ballast.experts.planner.DispatchTable;
import dev.ballast.experts.planner.Exchange;
import dev.ballast.experts.planner.Mode;
import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.PlanRequest;
import dev.ballast.experts.planner.Planner;
import dev.ballast.experts.planner.Scorer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/**
 * One replica of an engine that does not exist. Its own balancer plans from nothing in every cycle, and its steps take
 * what Ballast's model predicts, with some noise. So its trial shows the console, and proves nothing.
 */
final class GeneratedEngine {
    private static final Costs COSTS = new Costs(Exchange.PICK, 11.3, 0.068, 20, 0.47, 0.11, 47, 900.0, 100_000.0);
    private static final int BATCH = 1024;
    private static final int PICKS = 8;
    private static final int STEPS = 3000;
    private static final double ATTENTION_MICROS = 700;
    private static final double NOISE = 0.04;

    /** A cycle counts this many times the tokens that {@link Popularity} gives, which is about {@link #STEPS} steps. */
    private static final long TOKEN_SCALE = 2800;

    private static final Map<String, ?> DEPLOYMENT = Map.of(
            "engine",
            "a generated engine",
            "costs",
            COSTS,
            "batch",
            BATCH,
            "picks",
            PICKS,
            "dispatch",
            "EVEN",
            "tables",
            "PER_RANK");

    private final DemoApi api;
    private final String path;
    private final Random random;
    private final Planner ownBalancer = new Planner(1);
    private int[][] held = Placements.initial(SHAPE);
    private @Nullable DispatchTable table;
    private @Nullable String tableId;
    private double stallSeconds;

    GeneratedEngine(DemoApi api, String path, Random random) {
        this.api = api;
        this.path = path;
        this.random = random;
    }

    void cycle(int number, long[][] popularity) {
        long[][] counts = Stream.of(popularity)
                .map(layer ->
                        LongStream.of(layer).map(count -> count * TOKEN_SCALE).toArray())
                .toArray(long[][]::new);
        JsonNode answer = api.ask(path + "/cycles/" + number, report(counts));
        int[][] next = answer.get("shadow").asBoolean()
                ? ownBalancer
                        .plan(PlanRequest.of(SHAPE, counts).withMode(Mode.FRESH))
                        .placement()
                : JsonMapper.shared().treeToValue(answer.get("placement"), int[][].class);
        stallSeconds = requireNonNull(COSTS.price(held, next, SHAPE.slots() / SHAPE.ranks())) / 1e6;
        held = next;
        tableId = answer.hasNonNull("tableId") ? answer.get("tableId").asString() : null;
        table = answer.hasNonNull("table")
                ? DispatchTable.ofSenders(JsonMapper.shared().treeToValue(answer.get("table"), int[][][].class))
                : null;
    }

    private Map<String, ?> report(long[][] counts) {
        PlanRequest served = PlanRequest.of(SHAPE, counts)
                .withBatch(BATCH, PICKS)
                .withCosts(COSTS)
                .withDispatch(table == null ? Dispatch.EVEN : Dispatch.TABLE);
        Scorer scorer = Scorer.of(served, held, table);
        double layerMicros = ATTENTION_MICROS + requireNonNull(scorer.time()).total();
        double seconds = STEPS * SHAPE.layers() * layerMicros / 1e6 * (1 + NOISE * random.nextGaussian());
        Map<String, @Nullable Object> report = new HashMap<>(Map.of(
                "placement", held,
                "counts", counts,
                "timing", List.of(Map.of("phase", "DECODE", "tokens", BATCH, "steps", STEPS, "seconds", seconds)),
                "stallSeconds", stallSeconds,
                "deployment", DEPLOYMENT));
        report.put("tableId", tableId);
        return report;
    }
}

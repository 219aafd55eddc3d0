package dev.ballast.experts.planner;

import dev.ballast.experts.formats.routing.RoutingFiles;
import dev.ballast.experts.planner.Peers.Outcome;
import dev.ballast.experts.planner.Peers.Task;
import java.io.IOException;
import java.nio.ShortBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/**
 * Step cost, hops and moves on unseen requests. A model's recorded requests are dealt into windows. Each balancer plans
 * after each window, from its own last placement, and is scored token by token on the next.
 */
public final class StepBenchmark {
    private static final int WINDOWS = 4;
    private static final long SEED = 2026;
    private static final List<String> PEERS = List.of("vLLM", "SGLang", "SwiftBalance", "FlashLB");
    private static final Map<Dispatch, List<String>> ENGINES = Map.of(
            Dispatch.EVEN, List.of("vLLM"),
            Dispatch.NEAREST, List.of("SGLang", "vLLM"),
            Dispatch.MODULO, List.of("SwiftBalance", "FlashLB"));
    private static final List<Case> CASES = List.of(
            new Case("gpt-oss-20b", true, 32, 64, 4, 512),
            new Case("deepseek-v2-lite", true, 16, 96, 2, 256),
            new Case("deepseek-v2-lite", false, 32, 128, 4, 1024),
            new Case("deepseek-v2-lite", false, 8, 80, 1, 512));

    private record Case(String model, boolean decode, int ranks, int slots, int nodes, int batch) {}

    private record Trace(Shape shape, List<Routing> windows) {
        List<Routing> seen() {
            return windows.subList(0, WINDOWS - 1);
        }

        List<long[][]> sums() {
            return seen().stream().map(window -> window.counts(shape.experts())).toList();
        }

        List<long[][]> steps(Routing window) {
            return IntStream.range(0, window.tokens() / window.batch())
                    .mapToObj(step -> window.range(step * window.batch(), (step + 1) * window.batch())
                            .counts(shape.experts()))
                    .toList();
        }
    }

    private StepBenchmark() {}

    public static void main(String[] args) throws IOException, InterruptedException {
        if (!Files.exists(Peers.DATA.resolve("routing"))) {
            System.out.println("Skipped: set BALLAST_TEST_DATA to the folder of recordings.");
            return;
        }
        List<Trace> traces = CASES.stream().map(StepBenchmark::trace).toList();
        List<Task> tasks = traces.stream()
                .map(trace -> new Task(
                        trace.shape(),
                        trace.sums(),
                        trace.seen().stream().map(trace::steps).toList(),
                        PEERS,
                        0))
                .toList();
        List<Map<String, Outcome>> outcomes = Peers.run(tasks, args);
        for (int index = 0; index < traces.size(); index++) {
            Trace trace = traces.get(index);
            System.out.printf("%n%s%n", CASES.get(index));
            for (Dispatch dispatch : Dispatch.values()) {
                print("Ballast", dispatch, trace, follow(trace, dispatch, true));
                print("Ballast, counts only", dispatch, trace, follow(trace, dispatch, false));
                for (String peer : ENGINES.get(dispatch)) {
                    print(peer, dispatch, trace, outcomes.get(index).get(peer).placements());
                }
            }
        }
    }

    /** As {@code ballast replay} does. Without routing, Ballast knows what FlashLB knows: each step's counts. */
    private static List<int[][]> follow(Trace trace, Dispatch dispatch, boolean routing) {
        Planner planner = new Planner(Runtime.getRuntime().availableProcessors());
        List<long[][]> sums = trace.sums();
        List<int[][]> placements = new ArrayList<>();
        int[][] live = Placements.initial(trace.shape());
        for (Routing window : trace.seen()) {
            PlanRequest request = Policy.request(
                            trace.shape(), sums.subList(0, placements.size() + 1), live, placements.isEmpty())
                    .withDispatch(dispatch);
            live = planner.plan(routing ? request.withRouting(window) : request.withSteps(trace.steps(window)))
                    .placement();
            placements.add(live);
        }
        return placements;
    }

    private static void print(String name, Dispatch dispatch, Trace trace, List<int[][]> placements) {
        Shape shape = trace.shape();
        List<StepCost> costs = new ArrayList<>();
        List<Integer> moves = new ArrayList<>();
        int[][] live = Placements.initial(shape);
        for (int[][] placement : placements) {
            costs.add(
                    StepCost.of(shape, placement, dispatch, trace.windows().get(costs.size() + 1), StepCost.HOP_COST));
            moves.add(Placements.moves(live, placement, shape.slotsPerRank()));
            live = placement;
        }
        System.out.printf(
                Locale.ROOT,
                "  %-8s %-21s step cost %.3f, hops %.2f, step balance %.3f, moves %s%n",
                dispatch,
                name,
                mean(costs, StepCost::stepCost),
                mean(costs, StepCost::hops),
                mean(costs, StepCost::stepBalance),
                moves);
    }

    private static double mean(List<StepCost> costs, ToDoubleFunction<StepCost> figure) {
        return costs.stream().mapToDouble(figure).average().orElseThrow();
    }

    /** A decode step mixes the tokens of many requests, and a prefill step does not. */
    private static Trace trace(Case wanted) {
        Path folder = Peers.DATA.resolve("routing");
        JsonNode about = new JsonMapper().readTree(folder.resolve(wanted.model() + ".json"));
        int experts = about.get("experts").asInt();
        Routing all = RoutingFiles.read(folder.resolve(wanted.model() + ".npy"), experts, wanted.batch())
                .routing();
        List<List<Integer>> requests = new ArrayList<>();
        int first = 0;
        for (JsonNode request : about.get("requests")) {
            int end = first + request.get(1).asInt();
            requests.add(IntStream.range(first, end).boxed().toList());
            first = end;
        }
        Random random = new Random(SEED);
        Collections.shuffle(requests, random);
        List<Routing> windows = new ArrayList<>();
        for (int window = 0; window < WINDOWS; window++) {
            List<Integer> tokens = new ArrayList<>();
            requests.subList(window * requests.size() / WINDOWS, (window + 1) * requests.size() / WINDOWS)
                    .forEach(tokens::addAll);
            if (wanted.decode()) {
                Collections.shuffle(tokens, random);
            }
            int width = all.layers() * all.picks();
            ShortBuffer ids = ShortBuffer.allocate(tokens.size() * width);
            tokens.forEach(token -> ids.put(all.experts(), token * width, width));
            windows.add(new Routing(all.layers(), all.picks(), ids.array(), all.batch()));
        }
        // An engine's windows all have the same number of steps, and FlashLB relies on it.
        int length = windows.stream().mapToInt(Routing::tokens).min().orElseThrow() / all.batch() * all.batch();
        windows.replaceAll(window -> window.range(0, length));
        return new Trace(new Shape(all.layers(), experts, wanted.ranks(), wanted.slots(), wanted.nodes(), 0), windows);
    }
}

package dev.ballast.experts.planner;

import dev.ballast.experts.planner.Peers.Outcome;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/** How a plan's time grows with the model and with what is known of its load, in CPU time of one thread. */
public final class GrowthBenchmark {
    private static final Deployment DECODE = Deployment.LOW_LATENCY_DECODE;

    private GrowthBenchmark() {}

    public static void main(String[] args) throws IOException, InterruptedException {
        List<long[][]> windows = PlannerBenchmark.windows();
        Shape shape = Workloads.shape(windows.get(0), 32, 288);
        Map<String, Outcome> peers = Peers.run(
                        List.of(new Peers.Task(shape, windows, List.of("vLLM", "SGLang"), 5)), args)
                .get(0);
        System.out.println("| Plan | CPU ms | Compared with | Its CPU ms | Ratio |\n|---|---|---|---|---|");
        PlanRequest fresh = PlanRequest.of(shape, windows.get(0));
        PlanRequest replan = replan(windows, 1);
        millis(fresh, PlannerBenchmark.WARM_UP_PLANS);
        millis(replan, PlannerBenchmark.WARM_UP_PLANS);
        double freshTime = millis(fresh, 25);
        double replanTime = millis(replan, 25);
        print("Re-plan", replanTime, "SGLang", peers.get("SGLang").cpuMillis().get(1));
        long[][] wide = widened(windows.get(0), 10);
        PlanRequest tenfold = PlanRequest.of(Workloads.shape(wide, 320, 2880), wide);
        print("Fresh, 10 times the size", millis(tenfold, 7), "Fresh", freshTime);
        print("Re-plan, 10 times the size", millis(replan(windows, 10), 7), "Re-plan", replanTime);
        largestLayers();
        double vllm = peers.get("vLLM").cpuMillis().get(0);
        forTime(windows, vllm);
        samples(vllm);
    }

    /** The two windows are unrelated, which is the hardest case. Layers are planned apart, so a few stand for all. */
    private static void largestLayers() {
        Shape shape = new Shape(8, Shape.MAX_EXPERTS, Shape.MAX_RANKS, Shape.MAX_SLOTS, 1, 0);
        Random random = new Random(1);
        PlanRequest fresh = PlanRequest.of(shape, Workloads.skewed(random, shape.layers(), shape.experts(), 0.8));
        PlanRequest replan = PlanRequest.of(shape, Workloads.skewed(random, shape.layers(), shape.experts(), 0.8))
                .withLive(new Planner(1).plan(fresh).placement());
        print("Re-plan of the largest layers", millis(replan, 1), "Their fresh plan", millis(fresh, 3));
    }

    private static void forTime(List<long[][]> windows, double vllm) {
        double[] base = new double[2];
        for (int times : new int[] {1, 10}) {
            long[][] loads = widened(windows.get(0), times);
            Shape shape = new Shape(58, 256 * times, 32 * times, 288 * times, 4 * times, 0);
            UnaryOperator<PlanRequest> timed =
                    request -> DECODE.timed(request, Dispatch.TABLE).withBatch(4096 * times, 8);
            PlanRequest fresh = timed.apply(PlanRequest.of(shape, loads));
            Plan first = new Planner(1).plan(fresh);
            PlanRequest priced = timed.apply(Policy.request(
                            shape, List.of(loads, widened(windows.get(1), times)), first.placement(), false))
                    .withLiveTable(first.table());
            if (times == 1) {
                base = new double[] {millis(fresh, 25), millis(priced, 25)};
                print("For time, fresh", base[0], "vLLM", vllm);
                print("For time, priced", base[1], "vLLM", vllm);
            } else {
                print("For time, fresh, 10 times the size", millis(fresh, 3), "Fresh", base[0]);
                print("For time, priced, 10 times the size", millis(priced, 3), "Priced", base[1]);
            }
        }
    }

    private static void samples(double vllm) {
        Shape shape = DECODE.shape;
        Routing routing = Workloads.routing(new Random(1), shape, 8, 32_000, 200, 1024);
        PlanRequest counts = DECODE.timed(PlanRequest.of(shape, routing.counts(256)), Dispatch.TABLE)
                .withBatch(1024, 8);
        Plan first = new Planner(1).plan(counts);
        PlanRequest steps = counts.withSteps(Workloads.steps(routing, 256));
        PlanRequest priced =
                steps.withLive(first.placement()).withLiveTable(first.table()).withMode(Mode.PRICED);
        PlanRequest routed = counts.withRouting(routing);
        print("For time, fresh, from 31 steps", millis(steps, 15), "vLLM", vllm);
        print("For time, priced, from 31 steps", millis(priced, 15), "vLLM", vllm);
        print("For time, fresh, from 32,000 tokens", millis(routed, 3), "vLLM", vllm);
        print(
                "The same, with a copy for each node",
                millis(routed.withCosts(Deployment.NORMAL_PREFILL.costs), 3),
                "vLLM",
                vllm);
        print(
                "From counts, with a copy for each node",
                millis(counts.withCosts(Deployment.NORMAL_PREFILL.costs), 9),
                "vLLM",
                vllm);
    }

    private static PlanRequest replan(List<long[][]> windows, int times) {
        long[][] before = widened(windows.get(0), times);
        Shape shape = Workloads.shape(before, 32 * times, 288 * times);
        return PlanRequest.of(shape, widened(windows.get(1), times))
                .withLive(new Planner(1).plan(PlanRequest.of(shape, before)).placement())
                .withMaxMoves(PlannerBenchmark.BUDGET * times);
    }

    /** Each layer takes the experts of several. */
    private static long[][] widened(long[][] loads, int times) {
        return IntStream.range(0, loads.length)
                .mapToObj(layer -> IntStream.range(layer, layer + times)
                        .mapToObj(source -> loads[source % loads.length])
                        .flatMapToLong(Arrays::stream)
                        .toArray())
                .toArray(long[][]::new);
    }

    /** The median of so many runs. */
    private static double millis(PlanRequest request, int runs) {
        double[] times = new double[runs];
        for (int run = 0; run < runs; run++) {
            long start = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
            new Planner(1).plan(request);
            times[run] = (double) (ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() - start) / 1e6;
        }
        Arrays.sort(times);
        return times[runs / 2];
    }

    private static void print(String plan, double millis, String base, double baseMillis) {
        System.out.printf(
                Locale.ROOT,
                "| %s | %,.1f | %s | %,.1f | %.2f |%n",
                plan,
                millis,
                base,
                baseMillis,
                millis / baseMillis);
    }
}

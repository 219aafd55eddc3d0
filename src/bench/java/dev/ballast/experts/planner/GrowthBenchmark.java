package dev.ballast.experts.planner;

import dev.ballast.experts.planner.Peers.Outcome;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;

/** How the time of a plan for balance grows with the model, in CPU time of one thread. */
public final class GrowthBenchmark {

    private GrowthBenchmark() {}

    public static void main(String[] args) throws IOException, InterruptedException {
        List<long[][]> windows = PlannerBenchmark.windows();
        Shape shape = Workloads.shape(windows.get(0), 32, 288);
        Map<String, Outcome> peers = Peers.run(List.of(new Peers.Task(shape, windows, List.of("SGLang"), 5)), args)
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

    private static PlanRequest replan(List<long[][]> windows, int times) {
        long[][] before = widened(windows.get(0), times);
        Shape shape = Workloads.shape(before, 32 * times, 288 * times);
        return PlanRequest.of(shape, widened(windows.get(1), times))
                .withLive(new Planner(1).plan(PlanRequest.of(shape, before)).placement())
                .withMaxMoves(PlannerBenchmark.BUDGET * times);
    }

    /** Each layer takes the experts of several. */
    static long[][] widened(long[][] loads, int times) {
        return IntStream.range(0, loads.length)
                .mapToObj(layer -> IntStream.range(layer, layer + times)
                        .mapToObj(source -> loads[source % loads.length])
                        .flatMapToLong(Arrays::stream)
                        .toArray())
                .toArray(long[][]::new);
    }

    /** The median of so many runs. */
    static double millis(PlanRequest request, int runs) {
        double[] times = new double[runs];
        for (int run = 0; run < runs; run++) {
            long start = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
            new Planner(1).plan(request);
            times[run] = (double) (ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() - start) / 1e6;
        }
        Arrays.sort(times);
        return times[runs / 2];
    }

    static void print(String plan, double millis, String base, double baseMillis) {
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

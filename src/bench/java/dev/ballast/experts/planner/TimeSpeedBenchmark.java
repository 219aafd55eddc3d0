package dev.ballast.experts.planner;

import static dev.ballast.experts.planner.GrowthBenchmark.millis;
import static dev.ballast.experts.planner.GrowthBenchmark.print;
import static dev.ballast.experts.planner.GrowthBenchmark.widened;

import java.io.IOException;
import java.util.List;
import java.util.Random;
import java.util.function.UnaryOperator;

/** How long a plan for time takes beside vLLM's planner, in CPU time of one thread. */
public final class TimeSpeedBenchmark {
    private static final Deployment DECODE = Deployment.LOW_LATENCY_DECODE;

    private TimeSpeedBenchmark() {}

    public static void main(String[] args) throws IOException, InterruptedException {
        List<long[][]> windows = PlannerBenchmark.windows();
        Peers.Task task = new Peers.Task(DECODE.shape, windows, List.of("vLLM"), 9);
        double vllm =
                Peers.run(List.of(task), args).get(0).get("vLLM").cpuMillis().get(0);
        System.out.println("| Plan | CPU ms | Compared with | Its CPU ms | Ratio |\n|---|---|---|---|---|");
        forTime(windows, vllm);
        samples(vllm);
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
                millis(priced, 15);
                base = new double[] {millis(fresh, 15), millis(priced, 15)};
                print("For time, fresh", base[0], "vLLM", vllm);
                print("For time, priced", base[1], "vLLM", vllm);
            } else {
                print("For time, fresh, 10 times the size", millis(fresh, 1), "Fresh", base[0]);
                print("For time, priced, 10 times the size", millis(priced, 1), "Priced", base[1]);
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
        PlanRequest byNode = counts.withCosts(Deployment.NORMAL_PREFILL.costs);
        Plan placed = new Planner(1).plan(byNode);
        PlanRequest later = byNode.withLive(placed.placement())
                .withLiveTable(placed.table())
                .withMode(Mode.PRICED);
        print("From counts, with a copy for each node", millis(byNode, 15), "vLLM", vllm);
        print("The same, priced", millis(later, 15), "vLLM", vllm);
    }
}

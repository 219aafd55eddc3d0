package dev.ballast.experts.planner;

import dev.ballast.experts.catalogue.Catalogue;
import dev.ballast.experts.catalogue.ExpertSize;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;

/** DeepSeek-V3 in FP8 on H200s, 8 a node, serving its recorded workloads in a row: the cases of docs/benchmarks.md. */
enum Deployment {
    GATHERED_DECODE("allgather_reducescatter", true, 4096, 32, 288),
    GATHERED_SMALL_DECODE("allgather_reducescatter", true, 64, 8, 272),
    LOW_LATENCY_DECODE("deepep_low_latency", true, 4096, 32, 288),
    LOW_LATENCY_DECODE_MORE_SLOTS("deepep_low_latency", true, 4096, 32, 384),
    GATHERED_PREFILL("allgather_reducescatter", false, 16_384, 32, 288),
    NORMAL_PREFILL("deepep_high_throughput", false, 16_384, 32, 288);

    /** The steps between two plans, as in vLLM by default. */
    private static final int INTERVAL = 3000;

    final Shape shape;
    final Costs costs;
    private final boolean decode;
    private final int batch;

    /** Each plan's time on the workload after its own, and the moves of all plans but the first. */
    record Outcome(List<Double> times, int laterMoves) {
        double mean() {
            return times.stream().mapToDouble(time -> time).average().orElseThrow();
        }
    }

    Deployment(String backend, boolean decode, int batch, int ranks, int slots) {
        this.decode = decode;
        this.batch = batch;
        shape = new Shape(58, 256, ranks, slots, ranks / 8, 0);
        ExpertSize expert = ExpertSize.gated(7168, 2048, 3L * 7168 * 2048);
        costs = Catalogue.estimate(expert, "h200", backend, ranks, shape.nodes(), batch)
                .costs();
    }

    /** Of the recording's twelve, its four decode workloads or the four prefill ones of the same requests. */
    List<long[][]> workloads(List<long[][]> recorded) {
        return decode ? recorded.subList(8, 12) : recorded.subList(4, 8);
    }

    /** Ranks that gather all tokens keep vLLM's own dispatch. */
    Outcome ballast(List<long[][]> workloads) {
        Dispatch dispatch = costs.exchange() == Exchange.NONE ? Dispatch.HASH : Dispatch.TABLE;
        List<Plan> plans = new ArrayList<>();
        for (int seen = 1; seen < workloads.size(); seen++) {
            Plan last = plans.isEmpty() ? null : plans.get(plans.size() - 1);
            int[][] live = last == null ? Placements.initial(shape) : last.placement();
            PlanRequest request = Policy.request(shape, workloads.subList(0, seen), live, last == null);
            plans.add(new Planner(2).plan(timed(request, dispatch).withLiveTable(last == null ? null : last.table())));
        }
        return outcome(
                workloads,
                dispatch,
                plans.stream().map(Plan::placement).toList(),
                plan -> plans.get(plan).table());
    }

    Outcome outcome(
            List<long[][]> workloads, Dispatch dispatch, List<int[][]> placements, IntFunction<DispatchTable> tables) {
        List<Double> times = new ArrayList<>();
        int moves = 0;
        for (int plan = 0; plan + 1 < workloads.size(); plan++) {
            PlanRequest next = timed(PlanRequest.of(shape, workloads.get(plan + 1)), dispatch);
            times.add(Scorer.of(next, placements.get(plan), tables.apply(plan))
                    .time()
                    .total());
            moves +=
                    Placements.moves(placements.get(Math.max(0, plan - 1)), placements.get(plan), shape.slotsPerRank());
        }
        return new Outcome(times, moves);
    }

    PlanRequest timed(PlanRequest request, Dispatch dispatch) {
        return request.withCosts(costs)
                .withBatch(batch, 8)
                .withRouterGroups(8, 4)
                .withDispatch(dispatch)
                .withHorizon(INTERVAL);
    }
}

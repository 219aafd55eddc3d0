package dev.ballast.experts.offline;

import dev.ballast.experts.formats.LoadTrace;
import dev.ballast.experts.formats.PlacementExport;
import dev.ballast.experts.formats.PlacementFile;
import dev.ballast.experts.formats.PlacementFormat;
import dev.ballast.experts.planner.LostExpert;
import dev.ballast.experts.planner.Mode;
import dev.ballast.experts.planner.Plan;
import dev.ballast.experts.planner.PlanRequest;
import dev.ballast.experts.planner.Planner;
import dev.ballast.experts.planner.Shape;
import dev.ballast.experts.planner.SparePoint;
import dev.ballast.platform.Words;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** One plan made from files, ready to be written for any engine. */
public final class OfflinePlan {
    /** Hears how much of a long piece of work is done. */
    public interface Progress {
        Progress NONE = (done, total) -> {};

        void report(int done, int total);
    }

    private final PlanInput input;
    private final long[][] loads;
    private final int[][] everyLayer;
    private final long planningMillis;
    private final boolean forcedMovesOnly;
    private final PlanReport report;

    /** Without {@code from} the plan is fresh, unless a budget or a mode makes it start from the start-up layout. */
    public OfflinePlan(
            LoadTrace trace, @Nullable PlacementFile from, PlanOptions options, Planner planner, Progress progress) {
        input = new PlanInput(trace, from, options);
        loads = trace.totalFor(input.layers(), trace.experts());
        Shape shape = input.shape();
        boolean sameRanks = options.dead().isEmpty() && (from == null || from.slots() == shape.slots());
        // A change of ranks is urgent, so it makes only the moves that it must unless told otherwise.
        forcedMovesOnly = from != null && !sameRanks && options.mode() == null && options.maxMoves() == null;
        PlanRequest request = request(input.moeRows(trace.total()), options);
        long began = System.nanoTime();
        Plan plan = planner.plan(request.withProgress(done -> progress.report(done, shape.layers())));
        planningMillis = TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - began);
        everyLayer = input.everyLayer(plan.placement(), sameRanks);
        report = report(
                plan,
                options,
                Boolean.TRUE.equals(options.spareSlotCurve()) ? planner.spareSlotCurve(request) : List.of());
    }

    private PlanRequest request(long[][] moeLoads, PlanOptions options) {
        PlanRequest request = PlanRequest.of(input.shape(), moeLoads).withDeadRanks(options.dead());
        Integer budget = options.maxMoves();
        Mode mode = options.mode();
        if (input.hasStart() || budget != null || (mode != null && mode != Mode.FRESH)) {
            request = request.withLive(input.live()).withMode(Objects.requireNonNullElse(mode, Mode.REPLAN));
        }
        if (budget != null) {
            return request.withMaxMoves(budget);
        }
        return forcedMovesOnly ? request.withMaxMoves(0) : request;
    }

    private PlanReport report(Plan plan, PlanOptions options, List<SparePoint> spareSlotCurve) {
        Shape shape = input.shape();
        List<Integer> moe = input.layers().moe();
        Long expertBytes = options.expertBytes();
        return new PlanReport(
                shape.experts(),
                shape.ranks(),
                shape.slots(),
                plan.balanceBefore(),
                plan.balance(),
                plan.moves(),
                plan.crossNodeMoves(),
                expertBytes == null ? null : Long.valueOf(expertBytes * plan.moves()),
                plan.bound(),
                plan.curve(),
                spareSlotCurve,
                plan.fromDisk().stream()
                        .map(lost -> new LostExpert(moe.get(lost.layer()), lost.expert()))
                        .toList(),
                notes(plan),
                List.copyOf(input.layers().dense()),
                input.layersOfRows(),
                input.layersOfRows().stream().map(layer -> everyLayer[layer]).toArray(int[][]::new));
    }

    private List<String> notes(Plan plan) {
        List<String> notes = new ArrayList<>(plan.notes());
        if (forcedMovesOnly) {
            notes.add(
                    "A change of ranks has a budget of 0 by default; a larger one, or the priced mode, buys balance back.");
        }
        List<Integer> idle = input.layers().moe().stream()
                .filter(layer -> Arrays.stream(loads[layer]).allMatch(count -> count == 0))
                .toList();
        if (!idle.isEmpty()) {
            notes.add("The loads have no tokens for " + Words.naming("layer", idle) + ".");
        }
        return notes;
    }

    public PlanReport report() {
        return report;
    }

    /** The loads that were planned for, with a row for each row of the report's placement. */
    public long[][] reportedLoads() {
        return input.layersOfRows().stream().map(layer -> loads[layer].clone()).toArray(long[][]::new);
    }

    /** Whether this format numbers the layers as the model does, while nothing said which of them are dense. */
    public boolean guessesLayers(PlacementFormat format) {
        return input.layersGuessed() && format != PlacementFormat.JSON && format != PlacementFormat.VLLM_ASCEND;
    }

    /** JSON is the whole report. The other formats hold what their engines read. */
    public byte[] write(PlacementFormat format, Instant now) {
        return format == PlacementFormat.JSON
                ? report.json()
                : format.write(new PlacementExport(
                        input.layers(), report.experts(), report.ranks(), everyLayer, loads, now, planningMillis));
    }
}

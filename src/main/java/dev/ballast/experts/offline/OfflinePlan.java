package dev.ballast.experts.offline;

import dev.ballast.experts.formats.model.ModelLayers;
import dev.ballast.experts.formats.placements.PlacementExport;
import dev.ballast.experts.formats.placements.PlacementFormat;
import dev.ballast.experts.planner.Costs;
import dev.ballast.experts.planner.Dispatch;
import dev.ballast.experts.planner.DispatchTable;
import dev.ballast.experts.planner.Exchange;
import dev.ballast.experts.planner.LostExpert;
import dev.ballast.experts.planner.Mode;
import dev.ballast.experts.planner.Plan;
import dev.ballast.experts.planner.PlanRequest;
import dev.ballast.experts.planner.Planner;
import dev.ballast.experts.planner.Scorer;
import dev.ballast.experts.planner.Shape;
import dev.ballast.experts.planner.StepTime;
import dev.ballast.experts.planner.Timing;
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

    /** So many slots for each expert suggest that the file's columns are not experts. */
    private static final int SUSPICIOUS_COPIES = 8;

    /** A plan that saves less than this part of a step's time is not worth a restart. */
    private static final double WORTHWHILE = 0.01;

    private final PlanInput input;
    private final Planner planner;
    private final Progress progress;
    private final int work;
    private final long[][] loads;
    private final int[][] everyLayer;
    private final long planningMillis;
    private final boolean forcedMovesOnly;
    private final boolean countsMoves;
    private final Plan plan;
    private final PlanReport report;
    private int workDone;

    /** Without a starting placement the plan is fresh, unless a budget or a mode makes it start from the start-up layout. */
    public OfflinePlan(PlanInput input, Planner planner, Progress progress) {
        this.input = input;
        this.planner = planner;
        this.progress = progress;
        loads = input.totals();
        PlanOptions options = input.options();
        boolean sameRanks = options.dead().isEmpty() && input.keepsRanks();
        // A change of ranks is urgent, so it makes only the moves that it must unless told otherwise.
        forcedMovesOnly = input.hasStart() && !sameRanks && options.chosenMode() == null && options.maxMoves() == null;
        PlanRequest request = request(options);
        countsMoves = input.hasStart() || request.mode() != Mode.FRESH;
        int trials = (holdsOut() ? 1 : 0)
                + (sizes() && SlotSizing.needsTrials(input)
                        ? SlotSizing.choices(input).size()
                        : 0);
        work = input.shape().layers() + trials * TrialPlans.layersOf(input.recording()).length;
        long began = System.nanoTime();
        plan = plan(request);
        planningMillis = TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - began);
        everyLayer = input.everyLayer(plan.placement(), sameRanks);
        report = report(request);
    }

    private boolean holdsOut() {
        return input.recording().steps() > 1;
    }

    private boolean sizes() {
        return Boolean.TRUE.equals(input.options().spareSlotCurve());
    }

    /** Trials plan some layers again, but progress is told in the model's layers. */
    private Plan plan(PlanRequest request) {
        int layers = input.shape().layers();
        int before = workDone;
        workDone += request.shape().layers();
        return planner.plan(request.withProgress(done -> progress.report((before + done) * layers / work, layers)));
    }

    private PlanRequest request(PlanOptions options) {
        PlanRequest request = input.request(input.shape(), input.recording());
        Integer budget = options.maxMoves();
        Mode mode = options.chosenMode();
        if (input.hasStart() || (mode == null ? budget != null : mode != Mode.FRESH)) {
            request = request.withLive(input.live())
                    .withLiveTable(input.liveTable())
                    .withMode(Objects.requireNonNullElse(mode, Mode.REPLAN));
        }
        if (budget != null) {
            return request.withMaxMoves(budget);
        }
        return forcedMovesOnly ? request.withMaxMoves(0) : request;
    }

    private PlanReport report(PlanRequest request) {
        Shape shape = input.shape();
        Timing timing = plan.timing();
        // A plan from nothing is compared with the layout in which its engine would start.
        Scorer before = Scorer.of(request, input.live(), input.liveTable());
        StepTime timeBefore = countsMoves && timing != null ? timing.before() : before.time();
        StepFigures fitted = StepFigures.of(Scorer.of(request, plan.placement(), plan.table()));
        TrialPlans trials = holdsOut() || sizes() ? new TrialPlans(input, plan, fitted, this::plan) : null;
        StepFigures heldOut = trials != null && holdsOut() ? trials.heldOut(request.mode()) : null;
        SlotSizing sizing = trials != null && sizes() ? new SlotSizing(input, trials, planner) : null;
        Long expertBytes = input.options().expertBytes();
        List<String> notes = notes();
        notes.addAll(notesOnTime(timeBefore, timing));
        return new PlanReport(
                shape.experts(),
                shape.ranks(),
                shape.slots(),
                shape.nodes(),
                input.dispatch(),
                timeBefore,
                timing == null ? null : timing.after(),
                timing == null ? null : timing.bound(),
                countsMoves ? plan.balanceBefore() : before.balance(),
                plan.balance(),
                plan.bound(),
                fitted.stepBalance(),
                fitted.hops(),
                before.stepBalance() == null ? null : StepFigures.of(before),
                heldOut,
                plan.moves(),
                plan.crossNodeMoves(),
                expertBytes == null ? null : expertBytes * plan.moves(),
                timing == null ? null : timing.price(),
                timing == null ? null : stepsToRepay(timing),
                plan.curve(),
                sizing == null ? List.of() : sizing.rows(),
                sizing == null ? null : sizing.recommended().slots(),
                sizing == null ? null : sizing.advice(),
                input.costs(),
                plan.fromDisk().stream()
                        .map(lost -> new LostExpert(input.planned().get(lost.layer()), lost.expert()))
                        .toList(),
                notes,
                List.copyOf(input.layers().dense()),
                input.layers().drafts(),
                input.pinnedExperts(),
                input.reportedLayers(),
                input.reportedLayers().stream().map(layer -> everyLayer[layer]).toArray(int[][]::new),
                reportedTable(plan.table()));
    }

    private static @Nullable Long stepsToRepay(Timing timing) {
        Double price = timing.price();
        return price == null || timing.saving() <= 0 ? null : (long) Math.ceil(price / timing.saving());
    }

    private int @Nullable [][][] reportedTable(@Nullable DispatchTable table) {
        if (table == null) {
            return null;
        }
        int[][][] planned = table.bySender(input.shape().ranks());
        return input.reportedLayers().stream()
                .map(layer -> input.planned().contains(layer)
                        ? planned[input.planned().indexOf(layer)]
                        : input.inTurn(everyLayer[layer]))
                .toArray(int[][][]::new);
    }

    private List<String> notesOnTime(@Nullable StepTime before, @Nullable Timing timing) {
        Costs costs = input.costs();
        if (costs == null) {
            return input.recording() instanceof Recording.Routed
                            && input.shape().nodes() > 1
                    ? List.of(
                            "Without costs the plan only balances tokens; give the model, the hardware and the backend to save traffic too.")
                    : List.of();
        }
        List<String> notes = new ArrayList<>();
        if (!countsMoves
                && before != null
                && timing != null
                && timing.after().total() > (1 - WORTHWHILE) * before.total()) {
            notes.add("This plan saves under 1% of the time of the engine's start-up layout, so it does not pay.");
        }
        boolean blind = !List.of(Dispatch.TABLE, Dispatch.NEAREST).contains(input.dispatch());
        if (blind && costs.exchange() == Exchange.PICK && input.shape().nodes() > 1) {
            notes.add(
                    "This dispatch ignores where a copy is, so no placement saves traffic; nearest dispatch or a table can.");
        }
        return notes;
    }

    private List<String> notes() {
        List<String> notes = new ArrayList<>(input.notes());
        notes.addAll(plan.notes());
        if (forcedMovesOnly) {
            notes.add(
                    "A change of ranks has a budget of 0 by default; a larger one, or the priced mode, buys balance back.");
        }
        List<Integer> idle = input.layers().withoutDraft().moe().stream()
                .filter(layer -> Arrays.stream(loads[layer]).allMatch(count -> count == 0))
                .toList();
        if (!idle.isEmpty()) {
            notes.add("The loads have no tokens for " + Words.naming("layer", idle) + ".");
        }
        Shape shape = input.shape();
        if (input.recording() instanceof Recording.Counted && shape.slots() >= SUSPICIOUS_COPIES * shape.experts()) {
            notes.add("The loads have only " + Words.count(shape.experts(), "expert") + " for " + shape.slots()
                    + " slots; check that the file has a count for each expert, and not expert ids.");
        }
        return notes;
    }

    public PlanReport report() {
        return report;
    }

    /** [row][rank] under the starting placement, with a row for each row of the report's placement. */
    public double[][] rankLoadsBefore() {
        return rankLoads(input.live(), input.liveTable());
    }

    /** The same under the plan. */
    public double[][] rankLoadsAfter() {
        return rankLoads(plan.placement(), plan.table());
    }

    private double[][] rankLoads(int[][] placement, @Nullable DispatchTable table) {
        double[][] planned = Scorer.of(input.request(input.shape(), input.recording()), placement, table)
                .rankLoads();
        return input.reportedLayers().stream()
                .map(input.planned()::indexOf)
                .map(row -> row < 0 ? new double[planned[0].length] : planned[row])
                .toArray(double[][]::new);
    }

    /** Whether this format numbers the layers as the model does, while nothing said which of them are dense. */
    public boolean guessesLayers(PlacementFormat format) {
        return input.layersGuessed() && format != PlacementFormat.JSON && format != PlacementFormat.VLLM_ASCEND;
    }

    /**
     * A file for an engine.
     *
     * @param notes what its user should know beside the plan's own notes, as the file has no place for them
     */
    public record Export(byte[] content, List<String> notes) {}

    /** JSON is the whole report. The other formats hold what their engines read. */
    public Export export(PlacementFormat format, Instant now) {
        if (format == PlacementFormat.JSON) {
            return new Export(report.json(), List.of());
        }
        ModelLayers layers =
                format.hasDraftRows() ? input.layers() : input.layers().withoutDraft();
        int[][] rows = new int[layers.count()][];
        Arrays.setAll(
                rows, layer -> (layers.dense().contains(layer) ? input.denseRow(layer) : everyLayer[layer]).clone());
        PlacementExport export = new PlacementExport(
                layers, report.experts(), report.ranks(), rows, loads, now, planningMillis, input.pinnedExperts());
        boolean whole = Arrays.stream(rows).flatMapToInt(Arrays::stream).allMatch(expert -> expert >= 0);
        List<String> notes = new ArrayList<>();
        if (format == PlacementFormat.SGLANG && report.dispatch() == Dispatch.NEAREST && whole) {
            notes.addAll(SglangFit.apply(export, input, report, countsMoves));
        }
        if (guessesLayers(format)) {
            notes.add("The loads do not show which layers are dense, so none was taken to be; give the model, or"
                    + " --dense-layers (0-2 for DeepSeek-V3, or none).");
        }
        return new Export(format.write(export), notes);
    }
}

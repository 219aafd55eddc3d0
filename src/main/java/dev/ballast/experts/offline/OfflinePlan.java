package dev.ballast.experts.offline;

import dev.ballast.experts.formats.loads.LoadTrace;
import dev.ballast.experts.formats.model.ModelLayers;
import dev.ballast.experts.formats.placements.PlacementExport;
import dev.ballast.experts.formats.placements.PlacementFile;
import dev.ballast.experts.formats.placements.PlacementFormat;
import dev.ballast.experts.formats.routing.RoutingSample;
import dev.ballast.experts.planner.Dispatch;
import dev.ballast.experts.planner.LostExpert;
import dev.ballast.experts.planner.Mode;
import dev.ballast.experts.planner.Placements;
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
import java.util.Locale;
import java.util.Objects;
import java.util.OptionalDouble;
import java.util.concurrent.TimeUnit;
import java.util.function.IntConsumer;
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

    private static final double NOTICEABLE = 0.005;

    private final PlanInput input;
    private final long[][] loads;
    private final int[][] everyLayer;
    private final long planningMillis;
    private final boolean forcedMovesOnly;
    private final boolean countsMoves;
    private final PlanReport report;

    /** Without {@code from} the plan is fresh, unless a budget or a mode makes it start from the start-up layout. */
    public OfflinePlan(
            LoadTrace trace, @Nullable PlacementFile from, PlanOptions options, Planner planner, Progress progress) {
        this(trace, null, from, options, planner, progress);
    }

    /** From single tokens, so that the plan also keeps a token's experts on few nodes. */
    public static OfflinePlan ofRouting(
            RoutingSample sample,
            @Nullable PlacementFile from,
            PlanOptions options,
            Planner planner,
            Progress progress) {
        return new OfflinePlan(sample.loads(), sample, from, options, planner, progress);
    }

    private OfflinePlan(
            LoadTrace trace,
            @Nullable RoutingSample sample,
            @Nullable PlacementFile from,
            PlanOptions options,
            Planner planner,
            Progress progress) {
        input = new PlanInput(trace, sample, from, options);
        loads = input.totals();
        Shape shape = input.shape();
        Recording recording = input.recording();
        boolean sameRanks = options.dead().isEmpty() && input.keepsRanks();
        // A change of ranks is urgent, so it makes only the moves that it must unless told otherwise.
        forcedMovesOnly = from != null && !sameRanks && options.chosenMode() == null && options.maxMoves() == null;
        PlanRequest request = request(options);
        countsMoves = input.hasStart() || request.mode() != Mode.FRESH;
        int work = shape.layers() + (recording.steps() > 1 ? HeldOut.trialLayers(shape.layers()) : 0);
        // The held-out trial plans some layers again, but progress is told in the model's layers.
        IntConsumer worked = done -> progress.report(done * shape.layers() / work, shape.layers());
        long began = System.nanoTime();
        Plan plan = planner.plan(request.withProgress(worked));
        planningMillis = TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - began);
        everyLayer = input.everyLayer(plan.placement(), sameRanks);
        Appraisal appraisal = new Appraisal(input, recording, options, plan.placement(), planner);
        StepFigures heldOut = appraisal.heldOut(request.mode(), done -> worked.accept(shape.layers() + done));
        report = report(
                plan,
                options,
                appraisal,
                heldOut,
                Boolean.TRUE.equals(options.spareSlotCurve()) ? planner.spareSlotCurve(request) : List.of());
    }

    private PlanRequest request(PlanOptions options) {
        Recording recording = input.recording();
        PlanRequest request = options.applyTo(recording.inform(PlanRequest.of(input.shape(), recording.total())));
        Integer budget = options.maxMoves();
        Mode mode = options.chosenMode();
        if (input.hasStart() || options.startsFromLayout(false)) {
            request = request.withLive(input.live()).withMode(Objects.requireNonNullElse(mode, Mode.REPLAN));
        }
        if (budget != null) {
            return request.withMaxMoves(budget);
        }
        return forcedMovesOnly ? request.withMaxMoves(0) : request;
    }

    private PlanReport report(
            Plan plan,
            PlanOptions options,
            Appraisal appraisal,
            @Nullable StepFigures heldOut,
            List<SparePoint> spareSlotCurve) {
        StepFigures fitted = appraisal.fitted();
        Shape shape = input.shape();
        List<Integer> moe = input.planned();
        Long expertBytes = options.expertBytes();
        return new PlanReport(
                shape.experts(),
                shape.ranks(),
                shape.slots(),
                balanceBefore(plan, options),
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
                input.reportedLayers(),
                input.reportedLayers().stream().map(layer -> everyLayer[layer]).toArray(int[][]::new),
                options.dispatchOrEven(),
                fitted == null ? null : Double.valueOf(fitted.stepBalance()),
                fitted == null ? null : fitted.hops(),
                fitted == null ? null : Double.valueOf(fitted.stepCost()),
                appraisal.before(),
                heldOut,
                appraisal.sizing(spareSlotCurve),
                input.layers().drafts(),
                input.pinnedExperts());
    }

    /** A plan from nothing is compared with the layout in which its engine would start. */
    private double balanceBefore(Plan plan, PlanOptions options) {
        return countsMoves
                ? plan.balanceBefore()
                : Placements.balance(input.recording().total(), input.live(), input.shape(), options.dispatchOrEven());
    }

    private List<String> notes(Plan plan) {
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

    /** The loads that were planned for, with a row for each row of the report's placement. */
    public long[][] reportedLoads() {
        return input.reportedLayers().stream()
                .map(layer -> loads[layer].clone())
                .toArray(long[][]::new);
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

    public byte[] write(PlacementFormat format, Instant now) {
        return export(format, now).content();
    }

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
            notes.addAll(fitToSglang(export));
        }
        if (guessesLayers(format)) {
            notes.add("The loads do not show which layers are dense, so none was taken to be; give the model, or"
                    + " --dense-layers (0-2 for DeepSeek-V3, or none).");
        }
        return new Export(format.write(export), notes);
    }

    /** Swaps between nodes would break ties and add hops, and any swap would add to a re-plan's moves. */
    private List<String> fitToSglang(PlacementExport export) {
        Shape shape = input.shape();
        boolean withinNodes = shape.tied() || input.recording() instanceof Recording.Routed;
        int reach = countsMoves ? 1 : shape.slots() / (withinNodes ? shape.nodes() : 1);
        OptionalDouble balance = SglangFit.apply(export, shape.nodes(), reach);
        if (balance.orElse(0) >= report.balance() - NOTICEABLE) {
            return List.of();
        }
        return List.of(String.format(
                Locale.ROOT,
                "SGLang's file reader shares tokens unevenly among copies, so this file gives a balance %s, which may be"
                        + " worse than SGLang's own plan. The planned %.4f takes Ballast's plug-in, once it rebalances.%s",
                balance.isPresent() ? String.format(Locale.ROOT, "of %.4f", balance.getAsDouble()) : "below the plan's",
                report.balance(),
                countsMoves ? " A plan with no start and no budget is fitted to the reader." : ""));
    }
}

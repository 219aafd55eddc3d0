package dev.ballast.experts.formats.loads;

import dev.ballast.experts.formats.input.Allowance;
import dev.ballast.experts.formats.model.LayerRows;
import dev.ballast.experts.formats.model.LayerRows.Convention;
import dev.ballast.experts.formats.model.ModelLayers;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The token counts that a file holds, as steps of [row][expert]. */
public final class LoadTrace {
    /** With this many tokens for each expert, chance leaves few experts without one. */
    private static final int TELLING_TOKENS = 10;

    private final List<long[][]> steps;
    private final List<Integer> layerNumbers;
    private final Origin origin;

    /** The file as it was, if these steps are the differences of its running totals. */
    private @Nullable LoadTrace readings;

    /**
     * What the reader knows beside the counts.
     *
     * @param sparse whether the file lists only the experts that got tokens, so that the model may have more
     */
    record Origin(Convention convention, boolean sparse, List<String> notes) {
        static final Origin UNKNOWN = new Origin(Convention.UNKNOWN, false, List.of());
        static final Origin EVERY_LAYER = new Origin(Convention.EVERY_LAYER, false, List.of());
    }

    LoadTrace(List<long[][]> steps, List<Integer> layerNumbers) {
        this(steps, layerNumbers, Origin.UNKNOWN);
    }

    /** {@code layerNumbers} names the layer of each row, or is empty if the file does not say. */
    LoadTrace(List<long[][]> steps, List<Integer> layerNumbers, Origin origin) {
        if (steps.isEmpty()) {
            throw Refusal.invalid("the file holds no counts");
        }
        this.steps = List.copyOf(steps);
        this.layerNumbers = List.copyOf(layerNumbers);
        this.origin = origin;
        Allowance.checkLayers(rows(), "the file");
        for (int step = 1; step < steps.size(); step++) {
            long[][] load = steps.get(step);
            if (load.length != rows() || load[0].length != experts()) {
                throw Refusal.invalid(
                        "step %d has %d layers of %d experts, but the first has %d of %d",
                        step, load.length, load[0].length, rows(), experts());
            }
        }
        if (!layerNumbers.isEmpty()
                && (layerNumbers.size() != rows() || Set.copyOf(layerNumbers).size() != rows())) {
            throw Refusal.invalid(
                    "the file has %s, but numbers them %s", Words.count(rows(), "row"), Words.list(layerNumbers));
        }
    }

    /** A trace of [layer][expert] matrices that came from no file. */
    public static LoadTrace of(List<long[][]> steps) {
        return new LoadTrace(steps, List.of());
    }

    /** The steps, oldest first. A file with no step axis has one. */
    public List<long[][]> steps() {
        return steps;
    }

    public int rows() {
        return steps.get(0).length;
    }

    public int experts() {
        return steps.get(0)[0].length;
    }

    /** The sum of all steps, with the file's own rows. */
    public long[][] total() {
        return sum(steps);
    }

    /** This trace, or its differences with a note if it looks like running totals. */
    LoadTrace unlessRunningTotals() {
        OptionalInt series = RunningTotals.series(steps);
        if (series.isEmpty()) {
            return this;
        }
        List<String> notes = new ArrayList<>(origin.notes());
        notes.add("The counts keep rising from step to step, so they were taken for running totals, and only their"
                + " differences count; --cumulative=false adds them up as they are.");
        LoadTrace differences = new LoadTrace(
                RunningTotals.steps(steps, series.getAsInt()),
                layerNumbers,
                new Origin(origin.convention(), origin.sparse(), notes));
        differences.readings = this;
        return differences;
    }

    /** The steps of a file whose user has said whether it holds running totals, whatever it looks like. */
    public LoadTrace takenAs(boolean cumulative) {
        LoadTrace file = readings == null ? this : readings;
        return cumulative
                ? new LoadTrace(
                        RunningTotals.steps(
                                file.steps, RunningTotals.series(file.steps).orElse(1)),
                        layerNumbers,
                        file.origin)
                : file;
    }

    /** The steps at these positions, counted from 0. */
    public LoadTrace only(Set<Integer> positions) {
        for (int position : positions) {
            if (position < 0 || position >= steps.size()) {
                throw Refusal.invalid("there is no step %d; the file has steps 0 to %d", position, steps.size() - 1);
            }
        }
        return new LoadTrace(positions.stream().sorted().map(steps::get).toList(), layerNumbers, origin);
    }

    /** What the reader had to guess. */
    public List<String> notes() {
        return origin.notes();
    }

    /** A warning if no layer has tokens for more experts than one rank holds. */
    public List<String> doubts(int slotsPerRank) {
        List<long[]> busy = Arrays.stream(total()).filter(row -> !isIdle(row)).toList();
        boolean fewExperts = busy.stream()
                .allMatch(row -> Arrays.stream(row).filter(count -> count > 0).count() <= slotsPerRank
                        && Arrays.stream(row).asDoubleStream().sum() > (double) TELLING_TOKENS * experts());
        return !busy.isEmpty() && fewExperts && 2 * slotsPerRank <= experts()
                ? List.of("No layer has tokens for more experts than one rank holds, so these may be one rank's counts;"
                        + " a plan needs the sum of all ranks.")
                : List.of();
    }

    /**
     * The model as far as the file shows it. Layers that its numbering skips are dense, and so are leading rows that
     * counted nothing. Later idle rows are dense if they recur at one interval, or if every layer has a row.
     */
    public ModelLayers layers() {
        LayerRows rows = layerRows();
        List<Integer> busy = busyLayers();
        if (busy.isEmpty()) {
            return ModelLayers.withMoe(rows.end(), rows.numbersOrPositions());
        }
        List<Integer> strides = IntStream.range(1, busy.size())
                .mapToObj(at -> busy.get(at) - busy.get(at - 1))
                .distinct()
                .sorted()
                .toList();
        boolean gapsAreDense =
                strides.size() == 1 || (!strides.isEmpty() && rows.convention() == Convention.EVERY_LAYER);
        // A longer idle end is more likely a later pipeline stage than dense layers.
        int last = busy.get(busy.size() - 1);
        boolean endIsDense = gapsAreDense && rows.end() - last <= strides.get(strides.size() - 1);
        List<Integer> moe = new ArrayList<>(rows.numbersOrPositions());
        moe.removeIf(
                layer -> !busy.contains(layer) && (layer < busy.get(0) || (layer < last ? gapsAreDense : endIsDense)));
        return ModelLayers.withMoe(rows.end(), moe);
    }

    /** The model that has these dense layers, whether or not the file has rows for them. */
    public ModelLayers layers(Set<Integer> dense) {
        boolean leftOut = busyLayers().stream().anyMatch(dense::contains);
        int end =
                Math.max(layerRows().end(), dense.stream().max(Integer::compare).orElse(0) + 1);
        return new ModelLayers(leftOut ? rows() + dense.size() : end, dense);
    }

    /** The model layer of each of the file's rows, or -1 for an idle row that the model leaves out. */
    public List<Integer> layersOfRows(ModelLayers layers, Consumer<String> notes) {
        long[][] total = total();
        return layerRows().match("loads", layers, row -> isIdle(total[row]), false, notes);
    }

    /** The sum of all steps with one row for each layer of the model, however the file numbers its rows. */
    public long[][] totalFor(ModelLayers layers, int experts) {
        return totalFor(layers, experts, note -> {});
    }

    /** As {@link #totalFor(ModelLayers, int)}. {@code notes} hears if the file's layer numbers were set aside. */
    public long[][] totalFor(ModelLayers layers, int experts, Consumer<String> notes) {
        requireRoomIn(experts);
        long[][] total = total();
        long[][] byLayer = new long[layers.count()][experts];
        List<Integer> layersOfRows = layersOfRows(layers, notes);
        for (int row = 0; row < total.length; row++) {
            int layer = layersOfRows.get(row);
            if (layer >= 0 && !layers.dense().contains(layer)) {
                byLayer[layer] = Arrays.copyOf(total[row], experts);
            }
        }
        return byLayer;
    }

    /** The trace with a column for each of the model's experts. */
    public LoadTrace withExperts(int experts) {
        requireRoomIn(experts);
        if (experts == experts()) {
            return this;
        }
        new Allowance().takeRows((long) steps.size() * rows(), experts, "the number of experts");
        List<long[][]> widened = steps.stream()
                .map(step -> Arrays.stream(step)
                        .map(row -> Arrays.copyOf(row, experts))
                        .toArray(long[][]::new))
                .toList();
        return new LoadTrace(widened, layerNumbers, origin);
    }

    private void requireRoomIn(int experts) {
        if (isSparse() ? experts() > experts : experts() != experts) {
            throw Refusal.invalid("the file has %d experts a layer, but the model has %d", experts(), experts);
        }
    }

    List<Integer> layerNumbers() {
        return layerNumbers;
    }

    public LayerRows layerRows() {
        return new LayerRows(rows(), layerNumbers, origin.convention());
    }

    Origin origin() {
        return origin;
    }

    public boolean isSparse() {
        return origin.sparse();
    }

    /** The numbers, or else the positions, of the rows that counted something, in rising order. */
    public List<Integer> busyLayers() {
        long[][] total = total();
        List<Integer> numbers = layerRows().numbersOrPositions();
        return IntStream.range(0, rows())
                .filter(row -> !isIdle(total[row]))
                .mapToObj(numbers::get)
                .sorted()
                .toList();
    }

    static long add(long count, long more) {
        if (count > Long.MAX_VALUE - more) {
            throw Refusal.invalid("an expert's counts add up to over %d; scale them down", Long.MAX_VALUE);
        }
        return count + more;
    }

    private static long[][] sum(List<long[][]> loads) {
        long[][] sum = new long[loads.get(0).length][loads.get(0)[0].length];
        for (long[][] load : loads) {
            for (int row = 0; row < sum.length; row++) {
                for (int expert = 0; expert < sum[row].length; expert++) {
                    sum[row][expert] = add(sum[row][expert], load[row][expert]);
                }
            }
        }
        return sum;
    }

    private static boolean isIdle(long[] counts) {
        return Arrays.stream(counts).allMatch(count -> count == 0);
    }
}

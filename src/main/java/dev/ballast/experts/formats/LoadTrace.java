package dev.ballast.experts.formats;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The token counts that a file holds, as steps of [row][expert]. */
public final class LoadTrace {
    private final List<long[][]> steps;
    private final List<Integer> layerNumbers;

    /** {@code layerNumbers} names the layer of each row, or is empty if the file does not say. */
    LoadTrace(List<long[][]> steps, List<Integer> layerNumbers) {
        if (steps.isEmpty()) {
            throw Refusal.invalid("the file holds no counts");
        }
        this.steps = List.copyOf(steps);
        this.layerNumbers = List.copyOf(layerNumbers);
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

    /** The sums of each {@code size} steps. Steps left over at the end are dropped. */
    public List<long[][]> windows(int size) {
        return IntStream.range(0, steps.size() / size)
                .mapToObj(window -> sum(steps.subList(window * size, (window + 1) * size)))
                .toList();
    }

    /** The steps at these positions, counted from 0. */
    public LoadTrace only(Set<Integer> positions) {
        for (int position : positions) {
            if (position < 0 || position >= steps.size()) {
                throw Refusal.invalid("there is no step %d; the file has steps 0 to %d", position, steps.size() - 1);
            }
        }
        return new LoadTrace(positions.stream().sorted().map(steps::get).toList(), layerNumbers);
    }

    /**
     * The model as far as the file shows it. Layers that its numbering skips are dense, and so are leading rows that
     * counted nothing.
     */
    public ModelLayers layers() {
        int idle = (int) Arrays.stream(total()).takeWhile(LoadTrace::isIdle).count();
        List<Integer> numbers = numbersOrPositions();
        return ModelLayers.withMoe(Collections.max(numbers) + 1, numbers.subList(idle == rows() ? 0 : idle, rows()));
    }

    /** The model that has these dense layers, whether or not the file has rows for them. */
    public ModelLayers layers(Set<Integer> dense) {
        long[][] total = total();
        List<Integer> numbers = numbersOrPositions();
        boolean leftOut =
                IntStream.range(0, rows()).anyMatch(row -> dense.contains(numbers.get(row)) && !isIdle(total[row]));
        int last = Math.max(
                Collections.max(numbers), dense.stream().max(Integer::compare).orElse(0));
        return new ModelLayers(leftOut ? rows() + dense.size() : last + 1, dense);
    }

    private List<Integer> numbersOrPositions() {
        return layerNumbers.isEmpty() ? IntStream.range(0, rows()).boxed().toList() : layerNumbers;
    }

    /** The model layer of each of the file's rows, or -1 for an idle row that the model leaves out. */
    public List<Integer> layersOfRows(ModelLayers layers) {
        long[][] total = total();
        return LayerRows.match("loads", rows(), layerNumbers, row -> isIdle(total[row]), layers);
    }

    /** The sum of all steps with one row for each layer of the model, however the file numbers its rows. */
    public long[][] totalFor(ModelLayers layers, int experts) {
        if (experts() != experts) {
            throw Refusal.invalid("the file has %d experts a layer, but the model has %d", experts(), experts);
        }
        long[][] total = total();
        long[][] byLayer = new long[layers.count()][experts];
        List<Integer> layersOfRows = layersOfRows(layers);
        for (int row = 0; row < total.length; row++) {
            int layer = layersOfRows.get(row);
            if (layer >= 0 && !layers.dense().contains(layer)) {
                byLayer[layer] = total[row];
            }
        }
        return byLayer;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof LoadTrace trace
                && layerNumbers.equals(trace.layerNumbers)
                && Arrays.deepEquals(steps.toArray(), trace.steps.toArray());
    }

    @Override
    public int hashCode() {
        return Arrays.deepHashCode(steps.toArray());
    }

    List<Integer> layerNumbers() {
        return layerNumbers;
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

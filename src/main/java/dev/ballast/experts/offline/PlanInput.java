package dev.ballast.experts.offline;

import dev.ballast.experts.formats.LoadTrace;
import dev.ballast.experts.formats.ModelLayers;
import dev.ballast.experts.formats.PlacementFile;
import dev.ballast.experts.formats.RoutingSample;
import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.Shape;
import dev.ballast.experts.planner.StepCost;
import dev.ballast.platform.Refusal;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Loads, options and a starting placement, matched to one another. The planner sees only the layers with experts. */
final class PlanInput {
    private final ModelLayers layers;
    private final List<Integer> moe;
    private final List<Integer> layersOfRows;
    private final Shape shape;
    private final int @Nullable [][] start;
    private final boolean layersGuessed;
    private final Recording recording;

    /** With routing, the loads are its counts. */
    PlanInput(LoadTrace loads, @Nullable RoutingSample sample, @Nullable PlacementFile from, PlanOptions options) {
        layers = sample != null && !sample.layers().dense().isEmpty() && options.denseLayers() == null
                ? sample.layers()
                : model(loads, from, options.denseLayers());
        moe = layers.moe();
        layersOfRows = loads.layersOfRows(layers);
        if (layersOfRows.contains(-1)) {
            throw Refusal.invalid("the loads have more rows than the model's %d layers", layers.count());
        }
        shape = options.shape(moe.size(), loads.experts());
        layersGuessed = options.denseLayers() == null && layers.dense().isEmpty();
        if (from != null
                && from.ranks().isPresent()
                && from.slots() / from.ranks().getAsInt() != shape.slotsPerRank()) {
            throw Refusal.invalid(
                    "the starting placement has %d slots on each rank, but the plan would have %d;"
                            + " the number of ranks may change, but not their size",
                    from.slots() / from.ranks().getAsInt(), shape.slotsPerRank());
        }
        start = from == null ? null : from.rowsFor(layers, loads.experts());
        if (sample != null) {
            double hopCost = Objects.requireNonNullElse(options.hopCost(), StepCost.HOP_COST);
            recording = new Recording.Routed(sample.routingFor(layers), sample.experts(), hopCost);
        } else if (options.batch() != null || options.hopCost() != null) {
            throw Refusal.invalid("a batch and a hop cost are for routing; counts do not show single tokens");
        } else {
            recording = new Recording.Counted(
                    loads.steps().stream().map(this::moeRows).toList());
        }
    }

    private static ModelLayers model(LoadTrace loads, @Nullable PlacementFile from, @Nullable List<Integer> dense) {
        if (dense != null) {
            if (dense.size() == 1 && !dense.contains(0)) {
                throw Refusal.invalid(
                        "the dense layers are a list and not a count; for the first three, list 0, 1 and 2");
            }
            return loads.layers(PlanOptions.setOf(dense, "denseLayers"));
        }
        ModelLayers shown = loads.layers();
        if (from == null || !shown.dense().isEmpty()) {
            return shown;
        }
        return from.layers().filter(known -> known.moe().size() == loads.rows()).orElse(shown);
    }

    ModelLayers layers() {
        return layers;
    }

    /** The model layer of each row of the loads. */
    List<Integer> layersOfRows() {
        return layersOfRows;
    }

    Recording recording() {
        return recording;
    }

    Shape shape() {
        return shape;
    }

    /** Whether nothing said which layers are dense, so that the rows were taken for all of the model's. */
    boolean layersGuessed() {
        return layersGuessed;
    }

    boolean hasStart() {
        return start != null;
    }

    /** The starting placement of the layers with experts, or the engines' start-up layout if none was given. */
    int[][] live() {
        int[][] rows = start;
        return rows == null
                ? Placements.initial(shape)
                : moe.stream().map(layer -> rows[layer]).toArray(int[][]::new);
    }

    /** A matrix with the rows of the loads, as the planner wants it. */
    private long[][] moeRows(long[][] load) {
        long[][] rows = new long[moe.size()][];
        Arrays.fill(rows, new long[shape.experts()]);
        for (int row = 0; row < load.length; row++) {
            int position = Collections.binarySearch(moe, layersOfRows.get(row));
            if (position >= 0) {
                rows[position] = load[row];
            }
        }
        return rows;
    }

    /** The planner's rows with one for each layer. A dense layer needs a valid row, and keeps its own if it can. */
    int[][] everyLayer(int[][] planned, boolean sameRanks) {
        int[][] rows = new int[layers.count()][];
        Shape oneLayer = new Shape(1, shape.experts(), shape.ranks(), shape.slots(), 1, 0);
        for (int layer = 0; layer < rows.length; layer++) {
            int position = Collections.binarySearch(moe, layer);
            if (position >= 0) {
                rows[layer] = planned[position];
            } else {
                rows[layer] = start != null && sameRanks && isValid(oneLayer, start[layer]) ? start[layer] : planned[0];
            }
        }
        return rows;
    }

    private static boolean isValid(Shape oneLayer, int[] row) {
        try {
            Placements.validate(oneLayer, new int[][] {row});
            return true;
        } catch (Refusal invalid) {
            return false;
        }
    }
}

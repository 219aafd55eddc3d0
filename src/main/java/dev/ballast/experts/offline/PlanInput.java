package dev.ballast.experts.offline;

import dev.ballast.experts.formats.ModelAccount;
import dev.ballast.experts.formats.loads.LoadTrace;
import dev.ballast.experts.formats.model.ModelConfig;
import dev.ballast.experts.formats.model.ModelLayers;
import dev.ballast.experts.formats.placements.PlacementFile;
import dev.ballast.experts.formats.placements.PlacementFormat;
import dev.ballast.experts.formats.routing.RoutingSample;
import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.Shape;
import dev.ballast.experts.planner.StepCost;
import dev.ballast.platform.Refusal;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Loads, options and a starting placement, matched to one another. The planner sees only the layers with experts. */
final class PlanInput {
    private final ModelAccount account;
    private final PlacementFormat engine;
    private final List<String> notes;
    private final List<Integer> planned;
    private final Shape shape;
    private final int @Nullable [][] start;
    private final int pinnedExperts;
    private final Recording recording;

    /** With routing, the loads are its counts. */
    PlanInput(LoadTrace loads, @Nullable RoutingSample sample, @Nullable PlacementFile file, PlanOptions options) {
        account = new ModelAccount(loads, file, options.statedModel());
        engine = options.engineOrPlain();
        notes = new ArrayList<>(account.notes());
        // Routing has no place for a layer that it did not record.
        planned = sample == null
                ? (engine.hasDraftRows() ? layers() : layers().withoutDraft()).moe()
                : sample.layers().moe().stream()
                        .map(account.layersOfRows()::get)
                        .toList();
        PlacementFile from = account.from();
        Shape routed = fitTo(from, options.shape(planned.size(), account.loads().experts()));
        start = from == null ? null : from.rowsFor(layers(), routed.experts(), draftRow(from, routed));
        shape = withRouterGroups(routed, options);
        pinnedExperts = pinnedExperts(from, options);
        notes.addAll(loads.doubts(shape.slotsPerRank()));
        if (sample != null) {
            notes.addAll(sample.notes());
            double hopCost = Objects.requireNonNullElse(options.hopCost(), StepCost.HOP_COST);
            recording = new Recording.Routed(sample.routing(), sample.experts(), hopCost);
        } else if (options.batch() != null || options.hopCost() != null) {
            throw Refusal.invalid("a batch and a hop cost are for routing; counts do not show single tokens");
        } else {
            recording = new Recording.Counted(
                    account.loads().steps().stream().map(this::plannedRows).toList());
        }
    }

    private Shape fitTo(@Nullable PlacementFile from, Shape asked) {
        if (from == null || from.ranks().isEmpty()) {
            return asked;
        }
        int size = from.slots() / from.ranks().getAsInt();
        if (from.pinnedExperts() > 0 && asked.slotsPerRank() == size + 1) {
            notes.add(
                    "One slot of each rank is the shared expert's, which leaves " + size * asked.ranks() + " to plan.");
            return new Shape(
                    asked.layers(),
                    asked.experts(),
                    asked.ranks(),
                    size * asked.ranks(),
                    asked.nodes(),
                    asked.groups());
        }
        if (size != asked.slotsPerRank()) {
            throw Refusal.invalid(
                    "the starting placement has %d slots on each rank, but the plan would have %d;"
                            + " the number of ranks may change, but not their size",
                    size, asked.slotsPerRank());
        }
        return asked;
    }

    /** A placement that does not divide among ranks of this size is refused by the planner. */
    private int[] draftRow(PlacementFile from, Shape routed) {
        int ranks = from.slots() % routed.slotsPerRank() == 0 ? from.slots() / routed.slotsPerRank() : 1;
        return engine.startUpRow(routed.experts(), ranks, from.slots());
    }

    /** Tying groups that the start has spread would force moves beyond any budget. */
    private Shape withRouterGroups(Shape flat, PlanOptions options) {
        int groups = Objects.requireNonNullElse(options.routerGroups(), 0);
        Shape tied = new Shape(flat.layers(), flat.experts(), flat.ranks(), flat.slots(), flat.nodes(), groups);
        if (options.groups() != null || !tied.tied()) {
            return flat;
        }
        if (options.startsFromLayout(hasStart()) && !Arrays.stream(live(flat)).allMatch(row -> keepsTies(tied, row))) {
            notes.add(
                    "The start spreads the model's %d groups over the nodes, so they were not tied; give the groups to tie them."
                            .formatted(groups));
            return flat;
        }
        notes.add("Each of the model's %d groups is tied to one node; 0 groups unties them.".formatted(groups));
        return tied;
    }

    private static boolean keepsTies(Shape tied, int[] row) {
        Map<Integer, Integer> nodeOfGroup = new HashMap<>();
        for (int slot = 0; slot < row.length; slot++) {
            Integer node = tied.nodeOf(slot / tied.slotsPerRank());
            int group = row[slot] / (tied.experts() / tied.groups());
            if (row[slot] >= 0 && !node.equals(nodeOfGroup.computeIfAbsent(group, unused -> node))) {
                return false;
            }
        }
        return true;
    }

    private int pinnedExperts(@Nullable PlacementFile from, PlanOptions options) {
        int pinned = from == null ? 0 : from.pinnedExperts();
        if (!Objects.requireNonNullElse(options.mixPlacement(), pinned > 0)) {
            return 0;
        }
        if (pinned == 0 && options.sharedExperts() == null) {
            notes.add("The model was taken to have one shared expert; give its configuration if it has more.");
            return 1;
        }
        return ModelConfig.requirePinnable(Objects.requireNonNullElse(options.sharedExperts(), pinned), shape.ranks());
    }

    ModelLayers layers() {
        return account.layers();
    }

    /** The model layer of each of the planner's rows. */
    List<Integer> planned() {
        return planned;
    }

    /** The model layer of each row of the loads, and then the layers with experts that the loads lack. */
    List<Integer> reportedLayers() {
        List<Integer> ofLoads = account.layersOfRows();
        Stream<Integer> all =
                Stream.concat(ofLoads.stream(), layers().moe().stream()).distinct();
        return (ofLoads.equals(ofLoads.stream().sorted().toList()) ? all.sorted() : all).toList();
    }

    /** The sum of all steps, with a row for each layer. */
    long[][] totals() {
        return account.loads().totalFor(layers(), shape.experts());
    }

    Recording recording() {
        return recording;
    }

    Shape shape() {
        return shape;
    }

    int pinnedExperts() {
        return pinnedExperts;
    }

    /** What was guessed in reading the files. */
    List<String> notes() {
        return List.copyOf(notes);
    }

    /** Whether nothing said which layers are dense, so that the rows were taken for all of the model's. */
    boolean layersGuessed() {
        return account.denseLayersUnknown();
    }

    boolean hasStart() {
        return start != null;
    }

    /** Whether the starting placement, if there is one, has as many ranks as the plan. */
    boolean keepsRanks() {
        return start == null || start[0].length == shape.slots();
    }

    /** The planner's rows of the starting placement, or the engine's start-up layout if none was given. */
    int[][] live() {
        return live(shape);
    }

    private int[][] live(Shape of) {
        int[][] rows = start;
        return planned.stream()
                .map(layer -> rows == null ? engine.startUpRow(of.experts(), of.ranks(), of.slots()) : rows[layer])
                .toArray(int[][]::new);
    }

    /** A matrix with the rows of the loads, as the planner wants it. */
    private long[][] plannedRows(long[][] load) {
        long[][] rows = new long[planned.size()][];
        Arrays.fill(rows, new long[shape.experts()]);
        for (int row = 0; row < load.length; row++) {
            int position =
                    Collections.binarySearch(planned, account.layersOfRows().get(row));
            if (position >= 0) {
                rows[position] = load[row];
            }
        }
        return rows;
    }

    /** The planner's rows with one for each layer. Any other layer needs a valid row, and keeps its own if it can. */
    int[][] everyLayer(int[][] plan, boolean sameRanks) {
        int[][] rows = new int[layers().count()][];
        Shape oneLayer = new Shape(1, shape.experts(), shape.ranks(), shape.slots(), 1, 0);
        for (int layer = 0; layer < rows.length; layer++) {
            int position = Collections.binarySearch(planned, layer);
            if (position >= 0) {
                rows[layer] = plan[position];
            } else {
                rows[layer] = start != null && sameRanks && isValid(oneLayer, start[layer]) ? start[layer] : plan[0];
            }
        }
        return rows;
    }

    /** What an engine's file has for a dense layer: the row that it had, or else the start-up layout. */
    int[] denseRow(int layer) {
        return start != null && keepsRanks()
                ? start[layer]
                : PlacementFormat.SGLANG.startUpRow(shape.experts(), shape.ranks(), shape.slots());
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

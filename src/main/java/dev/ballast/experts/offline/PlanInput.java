package dev.ballast.experts.offline;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.ballast.experts.formats.ModelAccount;
import dev.ballast.experts.formats.loads.LoadTrace;
import dev.ballast.experts.formats.model.ModelConfig;
import dev.ballast.experts.formats.model.ModelLayers;
import dev.ballast.experts.formats.placements.PlacementFile;
import dev.ballast.experts.formats.placements.PlacementFormat;
import dev.ballast.experts.formats.routing.RoutingSample;
import dev.ballast.experts.planner.Costs;
import dev.ballast.experts.planner.Dispatch;
import dev.ballast.experts.planner.DispatchTable;
import dev.ballast.experts.planner.Exchange;
import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.PlanRequest;
import dev.ballast.experts.planner.Shape;
import dev.ballast.platform.Refusal;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Loads, options and a starting placement, matched to one another. The planner sees only the layers with experts. */
public final class PlanInput {
    private final PlanOptions options;
    private final Deployment deployment;
    private final ModelAccount account;
    private final PlacementFormat engine;
    private final List<String> notes;
    private final List<Integer> planned;
    private final Shape shape;
    private final int @Nullable [][] start;
    private final @Nullable DispatchTable liveTable;
    private final Dispatch dispatch;
    private final int pinnedExperts;
    private final Recording recording;

    public static PlanInput of(LoadTrace loads, @Nullable PlacementFile from, PlanOptions options) {
        return new PlanInput(loads, null, from, options);
    }

    public static PlanInput of(RoutingSample sample, @Nullable PlacementFile from, PlanOptions options) {
        return new PlanInput(sample.loads(), sample, from, options);
    }

    private PlanInput(
            LoadTrace loads, @Nullable RoutingSample sample, @Nullable PlacementFile file, PlanOptions options) {
        options.check();
        this.options = options;
        deployment = Deployment.of(options);
        account = new ModelAccount(loads, file, options.statedModel());
        engine = requireNonNullElse(options.engine(), PlacementFormat.JSON);
        notes = new ArrayList<>(deployment.notes());
        notes.addAll(account.notes());
        // Routing has no place for a layer that it did not record.
        planned = sample == null
                ? (engine.hasDraftRows() ? layers() : layers().withoutDraft()).moe()
                : sample.layers().moe().stream()
                        .map(account.layersOfRows()::get)
                        .toList();
        PlacementFile from = account.from();
        shape = fitTo(
                from,
                new Shape(
                        planned.size(),
                        account.loads().experts(),
                        requireNonNull(options.ranks()),
                        requireNonNull(options.slots()),
                        deployment.nodes(),
                        requireNonNullElse(options.groups(), 0)));
        start = from == null ? null : from.rowsFor(layers(), shape.experts(), draftRow(from, shape));
        dispatch = requireNonNullElse(options.dispatch(), defaultDispatch(from));
        liveTable =
                from != null && from.hasTable() && dispatch == Dispatch.TABLE && keepsRanks() ? tableOf(from) : null;
        pinnedExperts = pinnedExperts(from, options);
        notes.addAll(loads.doubts(shape.slotsPerRank()));
        if (sample != null) {
            notes.addAll(sample.notes());
            recording = new Recording.Routed(sample.routing(), sample.experts());
        } else if (costs() != null && options.picks() == null) {
            throw Refusal.invalid("a plan for time needs picks: the experts that a token picks, such as 8");
        } else {
            recording = new Recording.Counted(
                    account.loads().steps().stream().map(this::plannedRows).toList());
        }
    }

    private Dispatch defaultDispatch(@Nullable PlacementFile from) {
        if (engine == PlacementFormat.JSON && from != null && from.hasTable()) {
            return Dispatch.TABLE;
        }
        // SGLang sends to the nearest copy only with an all-to-all backend.
        Costs costs = costs();
        boolean allGather = costs != null && costs.exchange() == Exchange.NONE;
        return engine == PlacementFormat.SGLANG && allGather ? Dispatch.EVEN : engine.dispatch();
    }

    private DispatchTable tableOf(PlacementFile from) {
        int[][] live = live();
        Map<Integer, int[][]> tables = from.tablesFor(layers(), shape.ranks(), shape.experts());
        return DispatchTable.ofSenders(IntStream.range(0, live.length)
                .mapToObj(row -> tables.computeIfAbsent(planned.get(row), layer -> inTurn(live[row])))
                .toArray(int[][][]::new));
    }

    /** The table of a layer that was not planned: the senders take an expert's copies in turn. */
    int[][] inTurn(int[] row) {
        int[][] copies = Placements.slotsByExpert(row, shape.experts());
        return IntStream.range(0, shape.ranks())
                .map(sender -> Boolean.TRUE.equals(options.sharedTable()) ? 0 : sender)
                .mapToObj(turn -> Arrays.stream(copies)
                        .mapToInt(slots -> slots.length == 0 ? 0 : slots[turn % slots.length])
                        .toArray())
                .toArray(int[][]::new);
    }

    /** A fresh plan for these steps, which may be of some of the layers, under the options. */
    PlanRequest request(Shape of, Recording steps) {
        return configure(PlanRequest.of(of, steps.total()), steps);
    }

    /** What a placement is scored by on these steps. */
    PlanRequest scoring(Shape of, Recording steps) {
        // One matrix of counts is a sum of unknown steps, unless it is part of a longer trace.
        return recording.steps() > 1 ? steps.informOfEveryStep(request(of, steps)) : request(of, steps);
    }

    /** Adds what holds for every plan, wherever it starts. */
    PlanRequest configure(PlanRequest request, Recording steps) {
        Integer batch = options.batch();
        Integer picks = options.picks();
        Long horizon = options.horizon();
        PlanRequest configured = steps.inform(request)
                .withDispatch(dispatch)
                .withCosts(costs())
                .withSharedTable(Boolean.TRUE.equals(options.sharedTable()))
                .withDeadRanks(options.dead())
                .withMovePrice(requireNonNullElse(options.movePrice(), PlanRequest.MOVE_PRICE));
        configured = batch == null || picks == null ? configured : configured.withBatch(batch, picks);
        int groups = requireNonNullElse(options.routerGroups(), 0);
        int groupPicks = requireNonNullElse(options.routerGroupPicks(), 0);
        configured = groups > 0 && groupPicks > 0 ? configured.withRouterGroups(groups, groupPicks) : configured;
        return horizon == null ? configured : configured.withHorizon(horizon);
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

    private int pinnedExperts(@Nullable PlacementFile from, PlanOptions options) {
        int pinned = from == null ? 0 : from.pinnedExperts();
        if (!requireNonNullElse(options.mixPlacement(), pinned > 0)) {
            return 0;
        }
        if (pinned == 0 && options.sharedExperts() == null) {
            notes.add("The model was taken to have one shared expert; give its configuration if it has more.");
            return 1;
        }
        return ModelConfig.requirePinnable(requireNonNullElse(options.sharedExperts(), pinned), shape.ranks());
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

    /** The same ranks, with another number of layers or slots. */
    Shape shape(int layers, int slots) {
        return new Shape(layers, shape.experts(), shape.ranks(), slots, shape.nodes(), shape.groups());
    }

    PlanOptions options() {
        return options;
    }

    PlacementFormat engine() {
        return engine;
    }

    Dispatch dispatch() {
        return dispatch;
    }

    @Nullable
    Costs costs() {
        return deployment.costs();
    }

    /** One rank's memory, if the hardware is known. */
    @Nullable
    Long memoryBytes() {
        return deployment.memoryBytes();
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
        int[][] rows = start;
        return planned.stream()
                .map(layer ->
                        rows == null ? engine.startUpRow(shape.experts(), shape.ranks(), shape.slots()) : rows[layer])
                .toArray(int[][]::new);
    }

    @Nullable
    DispatchTable liveTable() {
        return liveTable;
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

package dev.ballast.experts.formats.placements;

import dev.ballast.experts.formats.containers.Npy;
import dev.ballast.experts.formats.containers.Tensor;
import dev.ballast.experts.formats.containers.TorchFile;
import dev.ballast.experts.formats.containers.Zip;
import dev.ballast.experts.formats.input.Allowance;
import dev.ballast.experts.formats.input.Counts;
import dev.ballast.experts.formats.input.Inputs;
import dev.ballast.experts.formats.input.Json;
import dev.ballast.experts.formats.model.LayerRows;
import dev.ballast.experts.formats.model.LayerRows.Convention;
import dev.ballast.experts.formats.model.ModelLayers;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JsonParser;

/** A placement as Ballast or an engine saved it. It may hold an expert twice on a rank, which the planner repairs. */
public final class PlacementFile {
    private static final String SGLANG_KEY = "physical_to_logical_map";

    private final int[][] rows;
    private final List<Integer> layerNumbers;
    private final Convention convention;
    private final int ranks;
    private final Extras extras;

    /**
     * What only some files state.
     *
     * @param layers the whole model, which Ballast's own files give
     * @param pinnedExperts the shared experts that have a further slot on each rank, which the rows leave out
     * @param tables [sender][expert] for each layer that has one, by the layer's number
     */
    record Extras(@Nullable ModelLayers layers, int pinnedExperts, Map<Integer, int[][]> tables) {
        static final Extras NONE = new Extras(null, 0, Map.of());
    }

    /** {@code layerNumbers} is empty and {@code ranks} is 0 if the file does not say. */
    PlacementFile(int[][] rows, List<Integer> layerNumbers, Convention convention, int ranks, Extras extras) {
        if (rows.length == 0 || rows[0].length == 0) {
            throw Refusal.invalid("the placement is empty");
        }
        Allowance.checkLayers(rows.length, "the placement");
        for (int row = 0; row < rows.length; row++) {
            if (rows[row].length != rows[0].length) {
                throw Refusal.invalid(
                        "row %d of the placement has %d slots, but the first has %d",
                        row, rows[row].length, rows[0].length);
            }
        }
        if (ranks > 0 && rows[0].length % ranks != 0) {
            throw Refusal.invalid("the placement's %d slots do not divide among its %d ranks", rows[0].length, ranks);
        }
        this.rows = rows;
        this.layerNumbers = List.copyOf(layerNumbers);
        this.convention = convention;
        this.ranks = ranks;
        this.extras = extras;
    }

    /** Tells the format from the content. */
    public static PlacementFile read(byte[] content) {
        if (Zip.matches(content)) {
            Map<String, Supplier<byte[]>> entries = Zip.entries(content, new Allowance());
            return VllmPlacements.matches(entries) ? VllmPlacements.read(entries) : torch(entries);
        }
        if (Npy.matches(content)) {
            return of(Npy.read(content), "the array", Convention.UNKNOWN);
        }
        byte[] text = Inputs.utf8(content);
        return Inputs.isJson(text) ? Json.read(text, JsonPlacements::read) : YamlPlacements.read(text);
    }

    /** A refusal starts with the path. */
    public static PlacementFile read(Path file) {
        return Inputs.named(file.toString(), () -> read(Inputs.bytes(file)));
    }

    /** Reads any JSON form of a placement as one value of a larger document. The parser stands on its first token. */
    public static PlacementFile read(JsonParser in) {
        return JsonPlacements.read(in);
    }

    public int slots() {
        return rows[0].length;
    }

    /** The number of ranks, which only Ballast's, vLLM's and vllm-ascend's files state. */
    public OptionalInt ranks() {
        return ranks == 0 ? OptionalInt.empty() : OptionalInt.of(ranks);
    }

    /** The shared experts that the file pins to its ranks, in a slot that {@link #slots} leaves out. */
    public int pinnedExperts() {
        return extras.pinnedExperts();
    }

    /** The model that the file's layer numbers show, if it has any. */
    public Optional<ModelLayers> layers() {
        return layerNumbers.isEmpty() || extras.layers() != null
                ? Optional.ofNullable(extras.layers())
                : Optional.of(ModelLayers.withMoe(Collections.max(layerNumbers) + 1, layerNumbers));
    }

    /** One row for each layer of the model. A dense or draft layer that the file leaves out gets expert p mod E. */
    public int[][] rowsFor(ModelLayers layers, int experts) {
        return rowsFor(layers, experts, PlacementFormat.JSON.startUpRow(experts, 1, slots()));
    }

    /** As {@link #rowsFor(ModelLayers, int)}, but a draft layer that the file leaves out gets {@code draftRow}. */
    public int[][] rowsFor(ModelLayers layers, int experts, int[] draftRow) {
        List<Integer> layersOfRows = layersOfRows(layers, experts, note -> {});
        int[][] byLayer = new int[layers.count()][];
        Arrays.setAll(
                byLayer,
                layer -> layers.dense().contains(layer)
                        ? PlacementFormat.JSON.startUpRow(experts, 1, slots())
                        : draftRow.clone());
        for (int row = 0; row < rows.length; row++) {
            byLayer[layersOfRows.get(row)] = rows[row].clone();
        }
        return byLayer;
    }

    public boolean hasTable() {
        return !extras.tables().isEmpty();
    }

    /** A row's [sender][expert], if the file has a table. */
    private Optional<int[][]> table(int row) {
        return Optional.ofNullable(
                extras.tables().get(layerRows().numbersOrPositions().get(row)));
    }

    /** The table of each of the model's layers that the file has one for. It must fit the placement. */
    public Map<Integer, int[][]> tablesFor(ModelLayers layers, int senders, int experts) {
        List<Integer> layersOfRows = layersOfRows(layers, experts, note -> {});
        Map<Integer, int[][]> tables = new HashMap<>();
        for (int row = 0; row < rows.length; row++) {
            int layer = layersOfRows.get(row);
            int[] held = rows[row];
            table(row).ifPresent(table -> tables.put(layer, requireFit(table, held, senders, experts, layer)));
        }
        return tables;
    }

    private static int[][] requireFit(int[][] table, int[] row, int senders, int experts, int layer) {
        if (table.length != senders || table[0].length != experts) {
            throw Refusal.invalid(
                    "the table has %d senders of %d experts, but there are %d ranks and %d experts",
                    table.length, table[0].length, senders, experts);
        }
        for (int[] slots : table) {
            for (int expert = 0; expert < experts; expert++) {
                if (slots[expert] < 0 || slots[expert] >= row.length || row[slots[expert]] != expert) {
                    throw Refusal.invalid(
                            "in layer %d the table sends expert %d to slot %d, which does not hold it; leave out the table",
                            layer, expert, slots[expert]);
                }
            }
        }
        return table;
    }

    public List<Integer> layersOfRows(ModelLayers layers, int experts, Consumer<String> notes) {
        List<Integer> needed = layers.withoutDraft().moe();
        if (layerNumbers.containsAll(needed) && layerRows().end() <= layers.count()) {
            return layerNumbers;
        }
        boolean mayHaveDenseRows = layerNumbers.isEmpty() && rows.length <= layers.count();
        List<Integer> found = layerRows()
                .match("a placement", layers, row -> mayHaveDenseRows && isStartUp(row, experts), true, notes);
        if (!found.containsAll(needed)) {
            throw Refusal.invalid(
                    "the file has no placement for %s, but the model has %s",
                    Words.naming(
                            "layer",
                            needed.stream()
                                    .filter(layer -> !found.contains(layer))
                                    .toList()),
                    layers.inWords());
        }
        return found;
    }

    public LayerRows layerRows() {
        return new LayerRows(rows.length, layerNumbers, convention);
    }

    public boolean statesDraftLayers() {
        return extras.layers() != null;
    }

    /** Whether the row is what the engines that give dense layers a row put there. */
    public boolean isStartUp(int row, int experts) {
        return row < rows.length && IntStream.range(0, slots()).allMatch(slot -> rows[row][slot] == slot % experts);
    }

    /** The routed experts, as far as the slots show them. */
    public int experts() {
        int all = Arrays.stream(rows).flatMapToInt(Arrays::stream).max().orElseThrow() + 1;
        int firstPinned = ranks < 2 ? all : rows[0][slots() / ranks - 1];
        return convention == Convention.WITH_EXPERTS && 2 * firstPinned > all && pinsFrom(firstPinned)
                ? firstPinned
                : all;
    }

    /** Takes out the slot in which each rank holds a shared expert, numbered after the routed ones. */
    public PlacementFile withoutShared(int experts) {
        if (!pinsFrom(experts)) {
            return this;
        }
        int shared = Arrays.stream(rows[0]).max().orElseThrow() + 1 - experts;
        int[][] routed = Arrays.stream(rows)
                .map(row ->
                        Arrays.stream(row).filter(expert -> expert < experts).toArray())
                .toArray(int[][]::new);
        return new PlacementFile(
                routed, layerNumbers, convention, ranks, new Extras(extras.layers(), shared, extras.tables()));
    }

    /** Whether each rank's last slot, and no other, holds an expert from this number on, in vllm-ascend's order. */
    private boolean pinsFrom(int first) {
        int shared = Arrays.stream(rows[0]).max().orElseThrow() + 1 - first;
        if (ranks == 0 || slots() == ranks || shared < 1) {
            return false;
        }
        int size = slots() / ranks;
        return Arrays.stream(rows)
                .allMatch(row -> IntStream.range(0, row.length)
                        .allMatch(slot -> slot % size == size - 1
                                ? row[slot] == first + slot / size % shared
                                : row[slot] < first));
    }

    private static PlacementFile torch(Map<String, Supplier<byte[]>> entries) {
        TorchFile file = TorchFile.matches(entries) ? new TorchFile(entries) : null;
        if (file == null || !file.fields().containsKey(SGLANG_KEY)) {
            throw Refusal.invalid("this is not a .pt file with a placement under %s, nor vLLM's .npz", SGLANG_KEY);
        }
        return of(file.tensor(file.fields().get(SGLANG_KEY), SGLANG_KEY), SGLANG_KEY, Convention.EVERY_LAYER);
    }

    private static PlacementFile of(Tensor tensor, String name, Convention convention) {
        return new PlacementFile(
                Counts.expertNumbers(tensor.matrix(name, Counts.Kind.EXPERT_ID, -1, new Allowance()), name),
                List.of(),
                convention,
                0,
                Extras.NONE);
    }
}

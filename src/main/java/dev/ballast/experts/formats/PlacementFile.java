package dev.ballast.experts.formats;

import dev.ballast.platform.Refusal;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JsonParser;

/** A placement as Ballast or an engine saved it. It may hold an expert twice on a rank, which the planner repairs. */
public final class PlacementFile {
    private static final String SGLANG_KEY = "physical_to_logical_map";

    private final int[][] rows;
    private final List<Integer> layerNumbers;
    private final int ranks;

    /** {@code layerNumbers} is empty and {@code ranks} is 0 if the file does not say. */
    PlacementFile(int[][] rows, List<Integer> layerNumbers, int ranks) {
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
        this.ranks = ranks;
    }

    /** Tells the format from the content. */
    public static PlacementFile read(byte[] content) {
        if (Zip.matches(content)) {
            return torch(Zip.entries(content, new Allowance()));
        }
        if (Npy.matches(content)) {
            return of(Npy.read(content), "the array");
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

    /** The number of ranks, which only Ballast's and vllm-ascend's files state. */
    public OptionalInt ranks() {
        return ranks == 0 ? OptionalInt.empty() : OptionalInt.of(ranks);
    }

    /** The model that the file's layer numbers show, if it has any. */
    public Optional<ModelLayers> layers() {
        return layerNumbers.isEmpty()
                ? Optional.empty()
                : Optional.of(ModelLayers.withMoe(Collections.max(layerNumbers) + 1, layerNumbers));
    }

    /** One row for each layer of the model. A dense layer that the file leaves out gets the start-up layout. */
    public int[][] rowsFor(ModelLayers layers, int experts) {
        List<Integer> numbers = layerNumbers.containsAll(layers.moe()) ? layerNumbers : List.of();
        List<Integer> layersOfRows =
                LayerRows.match("a placement", rows.length, numbers, row -> rows.length <= layers.count(), layers);
        int[][] byLayer = new int[layers.count()][];
        Arrays.setAll(byLayer, layer -> PlacementWriters.startUpRow(slots(), experts));
        for (int row = 0; row < rows.length; row++) {
            byLayer[layersOfRows.get(row)] = rows[row].clone();
        }
        return byLayer;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof PlacementFile file
                && ranks == file.ranks
                && layerNumbers.equals(file.layerNumbers)
                && Arrays.deepEquals(rows, file.rows);
    }

    @Override
    public int hashCode() {
        return Arrays.deepHashCode(rows);
    }

    static int[][] expertNumbers(long[][] values, String place) {
        int[][] rows = new int[values.length][];
        for (int row = 0; row < rows.length; row++) {
            rows[row] = new int[values[row].length];
            for (int slot = 0; slot < rows[row].length; slot++) {
                long expert = values[row][slot];
                if (expert < -1 || expert >= Allowance.COLUMNS) {
                    throw Refusal.invalid("%s[%d][%d] is %d, which is no expert's number", place, row, slot, expert);
                }
                rows[row][slot] = (int) expert;
            }
        }
        return rows;
    }

    private static PlacementFile torch(Map<String, Supplier<byte[]>> entries) {
        TorchFile file = TorchFile.matches(entries) ? new TorchFile(entries) : null;
        if (file == null || !file.fields().containsKey(SGLANG_KEY)) {
            throw Refusal.invalid("this is not a .pt file with a placement under %s", SGLANG_KEY);
        }
        return of(file.tensor(file.fields().get(SGLANG_KEY), SGLANG_KEY), SGLANG_KEY);
    }

    private static PlacementFile of(Tensor tensor, String name) {
        return new PlacementFile(expertNumbers(tensor.matrix(name, -1, new Allowance()), name), List.of(), 0);
    }
}

package dev.ballast.experts.formats.placements;

import dev.ballast.experts.formats.containers.Npy;
import dev.ballast.experts.formats.containers.Tensor;
import dev.ballast.experts.formats.containers.Zip;
import dev.ballast.experts.formats.input.Allowance;
import dev.ballast.experts.formats.input.Counts;
import dev.ballast.experts.formats.model.LayerRows.Convention;
import dev.ballast.platform.Refusal;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/** The .npz that vLLM loads as its initial_placement: a row for each layer with experts, by the model's numbers. */
final class VllmPlacements {
    private static final String ROWS = "phys2log.npy";
    private static final String LAYERS = "layer_ids.npy";
    private static final String RANKS = "world_size.npy";

    private VllmPlacements() {}

    static boolean matches(Map<String, Supplier<byte[]>> entries) {
        return entries.containsKey(ROWS);
    }

    static byte[] write(PlacementExport export) {
        PlacementWriters.requireFullSlots(export, "vLLM");
        int[] moe = export.layers().moe().stream().mapToInt(Integer::intValue).toArray();
        int[] slots = Arrays.stream(moe)
                .flatMap(layer -> Arrays.stream(export.placement()[layer]))
                .toArray();
        return Zip.write(Map.of(
                ROWS, Npy.write(slots, moe.length, export.slots()),
                LAYERS, Npy.write(moe, moe.length),
                RANKS, Npy.write(new int[] {export.ranks()})));
    }

    static PlacementFile read(Map<String, Supplier<byte[]>> entries) {
        int[][] rows = Counts.expertNumbers(
                array(entries, ROWS).matrix(ROWS, Counts.Kind.EXPERT_ID, 0, new Allowance()), ROWS);
        List<Integer> layers = numbers(entries, LAYERS, Allowance.LAYERS - 1);
        if (layers.stream().distinct().count() != rows.length || layers.size() != rows.length) {
            throw Refusal.invalid("%s must give each of the %d rows a layer of its own", LAYERS, rows.length);
        }
        return new PlacementFile(
                rows,
                layers,
                Convention.UNKNOWN,
                numbers(entries, RANKS, Allowance.COLUMNS).get(0),
                PlacementFile.Extras.NONE);
    }

    private static List<Integer> numbers(Map<String, Supplier<byte[]>> entries, String name, int most) {
        Tensor array = array(entries, name);
        Tensor vector =
                array.shape().length > 0 ? array : Tensor.packed(array.element(), array.data(), new long[] {1}, false);
        long[] numbers = vector.steps(name, new Allowance()).get(0)[0];
        if (Arrays.stream(numbers).anyMatch(number -> number > most)) {
            throw Refusal.invalid("%s has a number over the limit of %d", name, most);
        }
        return Arrays.stream(numbers).mapToObj(Math::toIntExact).toList();
    }

    private static Tensor array(Map<String, Supplier<byte[]>> entries, String name) {
        byte[] content = entries.getOrDefault(name, () -> new byte[0]).get();
        if (!Npy.matches(content)) {
            throw Refusal.invalid("vLLM's placement lacks the array %s", name);
        }
        return Npy.read(content);
    }
}

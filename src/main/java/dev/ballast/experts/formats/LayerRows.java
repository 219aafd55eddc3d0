package dev.ballast.experts.formats;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.util.Collections;
import java.util.List;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Works out which model layer each row of a file stands for, as engines disagree on whether dense layers have rows. */
final class LayerRows {
    private LayerRows() {}

    /**
     * Tries, in turn: the file's own numbers, a row for every layer, a row for each layer with experts, and idle rows
     * ahead of a model that was declared without its dense layers. Those last rows get -1.
     *
     * @param idle whether a row could belong to a dense layer
     */
    static List<Integer> match(String what, int rows, List<Integer> numbers, IntPredicate idle, ModelLayers layers) {
        List<Integer> moe = layers.moe();
        boolean numbersFit = !numbers.isEmpty() && Collections.max(numbers) < layers.count();
        if (numbersFit && busyDenseLayers(numbers, idle, layers).isEmpty()) {
            return numbers;
        }
        if (rows == moe.size()) {
            List<Integer> rising = numbers.stream().sorted().toList();
            return numbers.isEmpty()
                    ? moe
                    : numbers.stream()
                            .map(number -> moe.get(rising.indexOf(number)))
                            .toList();
        }
        if (numbersFit || rows == layers.count()) {
            List<Integer> busy = busyDenseLayers(numbersFit ? numbers : layers.all(), idle, layers);
            if (busy.isEmpty()) {
                return layers.all();
            }
            throw Refusal.invalid(
                    "the file has %s for %s, which the model has as dense; check the dense layers",
                    what, Words.naming("layer", busy));
        }
        int surplus = rows - moe.size();
        if (surplus > 0
                && layers.dense().isEmpty()
                && IntStream.range(0, surplus).allMatch(idle)) {
            return Stream.concat(Collections.nCopies(surplus, -1).stream(), moe.stream())
                    .toList();
        }
        throw Refusal.invalid(
                "the file has %s for %s, but the model has %s; give a row for each layer, or for each with experts",
                what,
                numbers.isEmpty() ? Words.count(rows, "layer") : Words.naming("layer", numbers),
                layers.inWords());
    }

    private static List<Integer> busyDenseLayers(List<Integer> layersOfRows, IntPredicate idle, ModelLayers layers) {
        return IntStream.range(0, layersOfRows.size())
                .filter(row -> layers.dense().contains(layersOfRows.get(row)) && !idle.test(row))
                .mapToObj(layersOfRows::get)
                .toList();
    }
}

package dev.ballast.experts.formats.model;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.util.Collections;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * What a file says about its rows, and which layer of a model each one stands for.
 *
 * @param numbers the layer of each row, or empty if the file does not say
 */
public record LayerRows(int count, List<Integer> numbers, Convention convention) {
    /** Which layers the program that wrote the file gives a row. */
    public enum Convention {
        /** SGLang and FastDeploy: dense layers too, but no draft layers. */
        EVERY_LAYER,
        /** vllm-ascend: the layers with experts, which may include the draft layers. */
        WITH_EXPERTS,
        UNKNOWN
    }

    public LayerRows {
        numbers = List.copyOf(numbers);
    }

    public List<Integer> numbersOrPositions() {
        return numbers.isEmpty() ? IntStream.range(0, count).boxed().toList() : numbers;
    }

    /** The number of layers up to and with the last row's. */
    public int end() {
        return Collections.max(numbersOrPositions()) + 1;
    }

    /** Whether the numbers may just count the rows from 0. */
    boolean arePositions() {
        return end() == count;
    }

    /**
     * The layer of each row: by the file's own numbers, or else by the number of rows. A model that was declared
     * without its dense layers gives their rows -1.
     *
     * @param idle whether a row looks like a dense layer's
     * @param denseMayBeBusy whether a dense layer's row may look like any other, as in a placement
     */
    public List<Integer> match(
            String what, ModelLayers model, IntPredicate idle, boolean denseMayBeBusy, Consumer<String> notes) {
        if (numbers.isEmpty()) {
            return byCount(what, model, idle, denseMayBeBusy, notes);
        }
        List<Integer> busy = busyDense(numbers, idle, model);
        if (end() <= model.count() && busy.isEmpty()) {
            return numbers;
        }
        // Rows that are only counted, from 0 or 1, or a model whose layers are.
        boolean renumberable = end() <= count + 1 || (model.dense().isEmpty() && model.draft() == 0);
        for (List<Integer> moe : List.of(model.withoutDraft().moe(), model.moe())) {
            if (renumberable && moe.size() == count) {
                List<Integer> rising = numbers.stream().sorted().toList();
                notes.accept(
                        "The rows of %s are numbered %d to %d, and were taken for the model's layers with experts, %d to %d."
                                .formatted(what, rising.get(0), end() - 1, moe.get(0), moe.get(count - 1)));
                return numbers.stream()
                        .map(number -> moe.get(rising.indexOf(number)))
                        .toList();
            }
        }
        if (end() <= model.count()) {
            throw onDense(what, busy);
        }
        return withoutDenseRows(what, model, idle);
    }

    private List<Integer> byCount(
            String what, ModelLayers model, IntPredicate idle, boolean denseMayBeBusy, Consumer<String> notes) {
        ModelLayers main = model.withoutDraft();
        boolean everyLayer = count == main.count() || count == model.count();
        boolean withExperts = count == main.moe().size() || count == model.moe().size();
        List<Integer> busy = everyLayer ? busyDense(numbersOrPositions(), idle, model) : List.of();
        if (everyLayer && withExperts && !model.dense().isEmpty()) {
            // As many draft layers as dense ones, as in GLM-4.5-Air, so that both readings fit.
            if (convention == Convention.UNKNOWN && denseMayBeBusy && !busy.isEmpty()) {
                throw Refusal.invalid(
                        "the %d rows of %s may be every layer, or the draft layers and those with experts; number them"
                                + " with layerIds",
                        count, what);
            }
            everyLayer = convention == Convention.UNKNOWN ? busy.isEmpty() : convention == Convention.EVERY_LAYER;
        }
        if (everyLayer) {
            if (!denseMayBeBusy && !busy.isEmpty()) {
                throw onDense(what, busy);
            }
            if (convention != Convention.WITH_EXPERTS || model.dense().isEmpty()) {
                return numbersOrPositions();
            }
        }
        if (!withExperts || (!denseMayBeBusy && showsDenseRows(model, idle))) {
            return withoutDenseRows(what, model, idle);
        }
        if (convention == Convention.EVERY_LAYER) {
            notes.accept(
                    "The %s of %s were taken for the layers with experts, though such a file has a row for every layer."
                            .formatted(Words.count(count, "row"), what));
        }
        return model.moe().subList(0, count);
    }

    /** Whether the rows are idle just where the dense layers are, and so stand for every layer. */
    private boolean showsDenseRows(ModelLayers model, IntPredicate idle) {
        return model.dense().stream().anyMatch(layer -> layer < count)
                && IntStream.range(0, count)
                        .allMatch(row -> idle.test(row) == model.dense().contains(row));
    }

    private List<Integer> withoutDenseRows(String what, ModelLayers model, IntPredicate idle) {
        List<Integer> moe = model.withoutDraft().moe();
        int surplus = count - moe.size();
        if (surplus > 0
                && model.dense().isEmpty()
                && IntStream.range(0, surplus).allMatch(idle)) {
            return Stream.concat(Collections.nCopies(surplus, -1).stream(), moe.stream())
                    .toList();
        }
        throw Refusal.invalid(
                "the file has %s for %s, but the model has %s; give a row for each layer, or for each with experts, or"
                        + " give the model's configuration",
                what,
                numbers.isEmpty() ? Words.count(count, "layer") : Words.naming("layer", numbers),
                model.inWords());
    }

    private static Refusal onDense(String what, List<Integer> busy) {
        return Refusal.invalid(
                "the file has %s for %s, which the model has as dense; check the dense layers",
                what, Words.naming("layer", busy));
    }

    private static List<Integer> busyDense(List<Integer> layersOfRows, IntPredicate idle, ModelLayers model) {
        return IntStream.range(0, layersOfRows.size())
                .filter(row -> model.dense().contains(layersOfRows.get(row)) && !idle.test(row))
                .mapToObj(layersOfRows::get)
                .toList();
    }
}

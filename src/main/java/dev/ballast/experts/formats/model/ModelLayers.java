package dev.ballast.experts.formats.model;

import dev.ballast.experts.formats.input.Allowance;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * A model's layers. Matrices and placements have a row for each, and the rows of dense layers carry no load.
 *
 * @param draft how many of the last layers are draft (MTP) layers, which have experts but no row in some engines' files
 */
public record ModelLayers(int count, Set<Integer> dense, int draft) {
    public ModelLayers {
        dense = Collections.unmodifiableSortedSet(new TreeSet<>(dense));
        if (count < 1 || count > Allowance.LAYERS) {
            throw Refusal.invalid("the model has %d layers; it must have 1 to %d", count, Allowance.LAYERS);
        }
        if (draft < 0 || draft >= count) {
            throw Refusal.invalid("%d of the model's %d layers cannot be draft layers", draft, count);
        }
        for (int layer : dense) {
            if (layer < 0 || layer >= count - draft) {
                throw Refusal.invalid(
                        "dense layer %d is not among the model's layers, 0 to %d", layer, count - draft - 1);
            }
        }
        if (dense.size() == count - draft) {
            throw Refusal.invalid("all %d layers are dense; at least one must have experts", count - draft);
        }
    }

    /** A model with no draft layers. */
    public ModelLayers(int count, Set<Integer> dense) {
        this(count, dense, 0);
    }

    /** A model of {@code count} layers, of which only those in {@code moe} have experts. */
    public static ModelLayers withMoe(int count, Collection<Integer> moe) {
        Set<Integer> dense = IntStream.range(0, count).boxed().collect(Collectors.toSet());
        moe.forEach(dense::remove);
        return new ModelLayers(count, dense);
    }

    /** The same model with these draft layers, which are its last layers or come straight after them. */
    public ModelLayers withDraft(Collection<Integer> numbers) {
        if (numbers.isEmpty()) {
            return withoutDraft();
        }
        int first = Collections.min(numbers);
        int end = Collections.max(numbers) + 1;
        if (first < 1
                || first > count
                || end < count - draft
                || end - first != Set.copyOf(numbers).size()) {
            throw Refusal.invalid(
                    "the draft layers are given as %s, but the model has layers 0 to %d; list their numbers, which"
                            + " come last, such as 61 for DeepSeek-V3",
                    Words.list(numbers), count - 1);
        }
        return new ModelLayers(end, dense, end - first);
    }

    public ModelLayers withoutDraft() {
        return new ModelLayers(count - draft, dense);
    }

    /** The numbers of the layers that have experts, in order. */
    public List<Integer> moe() {
        return all().stream().filter(layer -> !dense.contains(layer)).toList();
    }

    /** The numbers of the draft layers. */
    public List<Integer> drafts() {
        return all().subList(count - draft, count);
    }

    List<Integer> all() {
        return IntStream.range(0, count).boxed().toList();
    }

    public String inWords() {
        return Words.count(count - draft, "layer")
                + (dense.isEmpty() ? "" : ", " + (count - draft - dense.size()) + " with experts")
                + (draft == 0 ? "" : ", and " + Words.count(draft, "draft layer"));
    }
}

package dev.ballast.experts.formats;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** A model's layers. Matrices and placements have a row for each, and the rows of dense layers carry no load. */
public record ModelLayers(int count, Set<Integer> dense) {
    public ModelLayers {
        dense = Collections.unmodifiableSortedSet(new TreeSet<>(dense));
        if (count < 1 || count > Allowance.LAYERS) {
            throw Refusal.invalid("the model has %d layers; it must have 1 to %d", count, Allowance.LAYERS);
        }
        for (int layer : dense) {
            if (layer < 0 || layer >= count) {
                throw Refusal.invalid("dense layer %d is not among the model's layers, 0 to %d", layer, count - 1);
            }
        }
        if (dense.size() == count) {
            throw Refusal.invalid("all %d layers are dense; at least one must have experts", count);
        }
    }

    /** A model of {@code count} layers, of which only those in {@code moe} have experts. */
    static ModelLayers withMoe(int count, Collection<Integer> moe) {
        Set<Integer> dense = IntStream.range(0, count).boxed().collect(Collectors.toSet());
        moe.forEach(dense::remove);
        return new ModelLayers(count, dense);
    }

    /** The numbers of the layers that have experts, in order. */
    public List<Integer> moe() {
        return IntStream.range(0, count)
                .filter(layer -> !dense.contains(layer))
                .boxed()
                .toList();
    }

    List<Integer> all() {
        return IntStream.range(0, count).boxed().toList();
    }

    String inWords() {
        return Words.count(count, "layer") + (dense.isEmpty() ? "" : ", " + (count - dense.size()) + " with experts");
    }
}

package dev.ballast.experts.formats.routing;

import dev.ballast.experts.formats.containers.Tensor;
import dev.ballast.experts.formats.model.ModelLayers;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Tells [layer][token][pick], as people stack the layers' arrays, from [token][layer][pick], as engines return it. */
final class AxisOrder {
    /** No model with experts is nearly this deep. */
    private static final int MOST_LIKELY_LAYERS = 160;

    /** How much more often ids must recur along one axis than along the other. */
    private static final double CLEAR_MARGIN = 1.15;

    /** With fewer picks in all, chance can reach that margin. */
    private static final int TELLING_PICKS = 500;

    /** An array with its layers first is hardly saved for fewer tokens, while a model may have so few layers. */
    private static final int FEWEST_TOKENS = 16;

    private AxisOrder() {}

    static boolean hasLayersFirst(Tensor array, @Nullable ModelLayers model) {
        long[] shape = array.shape();
        if (model != null && fits(model, shape[0]) != fits(model, shape[1])) {
            return fits(model, shape[0]);
        }
        if (Math.max(shape[0], shape[1]) > MOST_LIKELY_LAYERS) {
            return shape[0] > 0 && shape[0] < shape[1];
        }
        // Each layer has its own favourites, while a token's experts in two layers have nothing in common.
        return Math.min(shape[0], shape[1]) >= (shape[0] < shape[1] ? 2 : FEWEST_TOKENS)
                && shape[0] * shape[1] * shape[2] >= TELLING_PICKS
                && recurrence(array) > CLEAR_MARGIN * recurrence(array.withFirstAxesSwapped());
    }

    private static boolean fits(ModelLayers model, long rows) {
        return Stream.of(model, model.withoutDraft())
                .anyMatch(
                        layers -> rows == layers.count() || rows == layers.moe().size());
    }

    /** The chance that two rows with the same first index share an id, for each pair of their picks. */
    private static double recurrence(Tensor array) {
        long[] shape = array.shape();
        double matches = 0;
        double pairs = 0;
        for (int outer = 0; outer < shape[0]; outer++) {
            Map<Long, Integer> seen = new HashMap<>();
            int earlier = 0;
            for (int inner = 0; inner < shape[1]; inner++) {
                int before = earlier;
                for (int pick = 0; pick < shape[2]; pick++) {
                    long id = array.at(outer, inner, pick);
                    // Blank rows hold 0 or -1.
                    if (id > 0) {
                        matches += seen.merge(id, 1, Integer::sum) - 1;
                        pairs += before;
                        earlier++;
                    }
                }
            }
        }
        return matches / pairs;
    }
}

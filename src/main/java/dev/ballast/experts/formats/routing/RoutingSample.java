package dev.ballast.experts.formats.routing;

import dev.ballast.experts.formats.loads.LoadTrace;
import dev.ballast.experts.formats.model.ModelLayers;
import dev.ballast.experts.planner.Routing;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.util.List;

/**
 * What a routing file holds.
 *
 * @param routing with a layer for each of the file's layers that has experts
 * @param layers the file's layers; the engines leave a dense layer's rows at 0
 * @param notes what the reader guessed or left out
 */
public record RoutingSample(Routing routing, int experts, ModelLayers layers, List<String> notes) {
    /** The picks of each expert, with a row for each of the file's layers. */
    public LoadTrace loads() {
        long[][] counts = routing.counts(experts);
        long[][] rows = new long[layers.count()][experts];
        List<Integer> moe = layers.moe();
        for (int layer = 0; layer < counts.length; layer++) {
            rows[moe.get(layer)] = counts[layer];
        }
        return LoadTrace.of(List.<long[][]>of(rows));
    }

    /** Refuses the routing of another model. The file may have rows for the dense layers or not. */
    public Routing routingFor(ModelLayers model) {
        if (routing.layers() != model.moe().size()
                || (!layers.dense().isEmpty() && !layers.moe().equals(model.moe()))) {
            throw Refusal.invalid("the routing has %s, but the model has %s", inWords(layers), inWords(model));
        }
        return routing;
    }

    private static String inWords(ModelLayers layers) {
        return Words.count(layers.count(), "layer")
                + (layers.dense().isEmpty() ? "" : " (" + Words.list(layers.dense()) + " dense)");
    }
}

package dev.ballast.experts.formats.routing;

import dev.ballast.experts.formats.containers.Tensor;
import dev.ballast.experts.formats.loads.SglangRecords;
import dev.ballast.platform.Refusal;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;

/** The ranks' files of SGLang's recorder in its per_token mode, put back in the order of the forward passes. */
final class SglangPasses {
    private static final String IDS = "topk_ids_of_layer";

    /** One rank's part of a pass. The numbers are slots, as [layer][token][pick]. */
    private record Part(long pass, Tensor slots, int[][] placement) {}

    private final List<Part> parts = new ArrayList<>();
    private double ids;

    void add(SglangRecords records) {
        for (int index = 0; index < records.size(); index++) {
            if (!records.has(index, IDS)) {
                throw Refusal.invalid(
                                "these records have counts and no single tokens; give them as loads, or record with"
                                        + " --expert-distribution-recorder-mode per_token")
                        .with("holds", "counts");
            }
            Tensor slots = records.tensor(index, IDS);
            if (slots.shape().length != 3 || slots.shape()[0] != records.placement().length) {
                throw Refusal.invalid(
                        "records[%d].%s is not [layer][token][pick], with the placement's layers", index, IDS);
            }
            ids += Arrays.stream(slots.shape()).asDoubleStream().reduce(1, (one, other) -> one * other);
            RoutingBuilder.checkIds(ids);
            parts.add(new Part(records.pass(index), slots, records.placement()));
        }
    }

    void addTo(RoutingBuilder tokens) {
        parts.stream()
                .sorted(Comparator.comparingLong(Part::pass))
                .forEach(part -> tokens.add(part.slots().withFirstAxesSwapped(), part.placement()));
    }
}

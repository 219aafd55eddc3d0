package dev.ballast.experts.delivery.observed;

import io.swagger.v3.oas.annotations.media.Schema;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One layer of a job with {@code OBSERVED} delivery. */
@Schema(name = "ObservedLayer")
public record LayerStatus(
        int layer,

        @Schema(description = "`[rank][slot]`: the experts that each rank last reported")
        int[][] held,

        @Schema(description = "The experts that no rank holds")
        List<Integer> lostExperts,

        @Schema(description = "How often all ranks have reported it")
        long rounds,

        @Schema(description = "The ranks that the open round waits for")
        List<Integer> missingRanks,

        @Schema(description = "Counted since it was last planned")
        long tokens,

        @Schema(description = "The one that is changing it") @Nullable
        Long rearrangement,

        @Schema(description = "How often that change has been offered")
        int attempts,

        @Schema(description = "The ranks that have not yet reported that change")
        List<Integer> unconfirmedRanks) {
    static LayerStatus of(ObservedLayer layer, int ranks) {
        PendingOffer pending = layer.pending();
        return new LayerStatus(
                layer.number(),
                PlacementRows.lists(layer.held(), ranks),
                layer.lostExperts(),
                layer.round().completed(),
                layer.round().missing(),
                layer.tokens(),
                pending == null ? null : pending.rearrangement(),
                pending == null ? 0 : pending.attempts(),
                pending == null ? List.of() : pending.unconfirmed(ranks).boxed().toList());
    }
}

package dev.ballast.experts.delivery.observed;

import static java.util.Objects.requireNonNull;

import dev.ballast.experts.planner.mindie.MindiePlanner;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.ExpertSettings;
import io.swagger.v3.oas.annotations.media.Schema;
import java.util.List;

/** The changes in flight that a relay has not seen. */
@Schema(name = "LayerOffers")
record LayerOffers(
        @Schema(description = "The `after` of the next request")
        long cursor,

        List<Offer> offers) {

    /** One layer's change, for all its ranks. */
    @Schema(name = "LayerOffer")
    record Offer(
            int layer,
            long rearrangement,

            @Schema(description = "1, and more when the change seemed dropped")
            int attempt,

            @Schema(description = "`[rank][slot]`: the experts to hold, without empty slots")
            int[][] experts,

            @Schema(description = "`[rank][expert]`: the rank to send an expert's tokens to")
            int[][] routes) {}

    static LayerOffers after(ExpertJob job, long cursor) {
        List<ObservedLayer> layers = ObservedLayers.offered(job).stream()
                .filter(layer -> layer.lastSerial() > cursor)
                .toList();
        return new LayerOffers(
                layers.stream().mapToLong(ObservedLayer::lastSerial).max().orElse(cursor),
                layers.stream().map(layer -> offer(layer, job.settings())).toList());
    }

    private static Offer offer(ObservedLayer layer, ExpertSettings settings) {
        PendingOffer pending = requireNonNull(layer.pending());
        int[] target = requireNonNull(layer.target());
        return new Offer(
                layer.number(),
                pending.rearrangement(),
                pending.attempts(),
                PlacementRows.lists(target, settings.ranks()),
                MindiePlanner.routes(target, settings.experts(), settings.ranks()));
    }
}

package dev.ballast.experts.observed;

import io.swagger.v3.oas.annotations.media.Schema;
import java.util.List;

/** The changes in flight that a relay has not seen. */
@Schema(name = "LayerOffers")
record Offers(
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
}

package dev.ballast.federation.selection;

import org.jspecify.annotations.Nullable;

/**
 * What the candidates of one choice were measured against. It is stored with the round, in place of a reason for each
 * client that was passed over.
 *
 * @param bar the weakest figure that was chosen, in the selector's own measure
 * @param scale for the selectors that score utility
 */
public record Cutoff(
        int eligible, int places, double bar, @Nullable UtilityScale scale) {}

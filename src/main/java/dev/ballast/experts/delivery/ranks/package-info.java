/** Delivery by a two-phase commit: instructions to the ranks, and their acknowledgements. */
@NullMarked
package dev.ballast.experts.delivery.ranks;

import org.jspecify.annotations.NullMarked;

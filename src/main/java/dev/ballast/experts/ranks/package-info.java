/** The two-phase delivery of a rearrangement: instructions to the ranks, and their acknowledgements. */
@NullMarked
package dev.ballast.experts.ranks;

import org.jspecify.annotations.NullMarked;

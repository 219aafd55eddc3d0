/** A change of placement, from its proposal to its outcome. */
@NullMarked
package dev.ballast.experts.rules.rearrangement;

import org.jspecify.annotations.NullMarked;

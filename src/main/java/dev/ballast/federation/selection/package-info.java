/** Chooses the clients of a round. Pure and seeded: the same input gives the same choice. */
@NullMarked
package dev.ballast.federation.selection;

import org.jspecify.annotations.NullMarked;

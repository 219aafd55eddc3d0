/**
 * Decides which expert lives in which slot. Loads are {@code long[layer][expert]} and placements are
 * {@code int[layer][slot]}. Nothing here does I/O, and no method changes an array that it is given.
 */
@NullMarked
package dev.ballast.experts.planner;

import org.jspecify.annotations.NullMarked;

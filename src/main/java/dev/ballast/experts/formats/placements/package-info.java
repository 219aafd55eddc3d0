/** The placement files that engines read at start-up. */
@NullMarked
package dev.ballast.experts.formats.placements;

import org.jspecify.annotations.NullMarked;

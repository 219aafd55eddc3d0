/** Local search on an {@code Objective}, over the placement and the table together. */
@NullMarked
package dev.ballast.experts.planner.search;

import org.jspecify.annotations.NullMarked;

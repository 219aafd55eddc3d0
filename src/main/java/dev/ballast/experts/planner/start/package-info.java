/** Valid rows to start a search from: packed afresh, or mended from the live one. */
@NullMarked
package dev.ballast.experts.planner.start;

import org.jspecify.annotations.NullMarked;

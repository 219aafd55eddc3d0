/** What no placement can beat, in balance and in time. */
@NullMarked
package dev.ballast.experts.planner.bound;

import org.jspecify.annotations.NullMarked;

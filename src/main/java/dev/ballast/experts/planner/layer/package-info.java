/** One layer's problem, and its row of slots while a search changes it. */
@NullMarked
package dev.ballast.experts.planner.layer;

import org.jspecify.annotations.NullMarked;

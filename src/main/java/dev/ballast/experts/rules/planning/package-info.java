/** When to plan, what to ask the planner, and whether its plan pays. */
@NullMarked
package dev.ballast.experts.rules.planning;

import org.jspecify.annotations.NullMarked;

/** The time of a step: scored from scratch for a plan's figures, and followed change by change for the search. */
@NullMarked
package dev.ballast.experts.planner.cost;

import org.jspecify.annotations.NullMarked;

/** What the next steps will ask of each expert, and how much of that is uncertain. */
@NullMarked
package dev.ballast.experts.planner.workload;

import org.jspecify.annotations.NullMarked;

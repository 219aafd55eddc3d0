/** What moves can buy in each layer, and how one budget or price is spent over all layers. */
@NullMarked
package dev.ballast.experts.planner.budget;

import org.jspecify.annotations.NullMarked;

package dev.ballast.experts.changes;

import dev.ballast.experts.planner.Bound;
import org.jspecify.annotations.Nullable;

/**
 * What a change costs and buys.
 *
 * @param fromDisk the moves of experts that no living rank holds
 * @param bound the best that any placement could do, when the planner made this one
 */
public record Figures(
        double balanceBefore,
        double balanceAfter,
        int moves,
        int crossNodeMoves,
        int fromDisk,
        @Nullable Bound bound) {}

package dev.ballast.experts.changes;

import dev.ballast.experts.planner.Bound;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a change costs and buys.
 *
 * @param fromDisk the moves of experts that no living rank holds
 * @param bound the best that any placement could do, when the planner made this one
 * @param notes what the planner had to do against its orders
 */
public record Figures(
        double balanceBefore,
        double balanceAfter,
        int moves,
        int crossNodeMoves,
        int fromDisk,
        @Nullable Bound bound,
        List<String> notes) {}

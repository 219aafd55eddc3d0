package dev.ballast.experts.rules.rearrangement;

import dev.ballast.experts.planner.Bound;
import dev.ballast.experts.rules.ranks.Transfers;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a rearrangement costs and buys.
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
        List<String> notes) {
    /** With the moves that the ranks are really told to make. */
    public Figures with(Transfers transfers) {
        return new Figures(
                balanceBefore,
                balanceAfter,
                transfers.count(),
                transfers.crossNode(),
                transfers.fromDisk(),
                bound,
                notes);
    }
}

package dev.ballast.experts.rules.rearrangement;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.experts.planner.Bound;
import dev.ballast.experts.planner.StepTime;
import dev.ballast.experts.rules.ranks.Transfers;
import dev.ballast.platform.Words;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * What a rearrangement costs and buys. It is stored as a JSON document, so its field names are stored format.
 *
 * @param fromDisk the moves of experts that no living rank holds
 * @param bound the best that any placement could do, when the planner made this one
 * @param notes what the planner had to do against its orders
 * @param timeBefore null without costs, and for a placement that has lost an expert
 * @param stepGain the rise in the balance of single steps, where it was planned for those and not for time
 * @param stallSeconds how long the costs predict that serving waits for the moves
 * @param newTable whether the dispatch table changes
 */
public record Figures(
        double balanceBefore,
        double balanceAfter,
        int moves,
        int crossNodeMoves,
        int fromDisk,
        @Nullable Bound bound,
        List<String> notes,
        @Nullable StepTime timeBefore,
        @Nullable StepTime timeAfter,
        @Nullable Double stepGain,
        @Nullable Double stallSeconds,
        boolean newTable) {

    /** With the moves that the ranks are really told to make. */
    public Figures with(Transfers transfers) {
        return withMoves(transfers.count(), transfers.crossNode(), transfers.fromDisk());
    }

    public Figures withMoves(int all, int acrossNodes, int readFromDisk) {
        return new Figures(
                balanceBefore,
                balanceAfter,
                all,
                acrossNodes,
                readFromDisk,
                bound,
                notes,
                timeBefore,
                timeAfter,
                stepGain,
                stallSeconds,
                newTable);
    }

    public boolean changesNothing() {
        return moves == 0 && !newTable;
    }

    /** In the measure that the planner went by: the share of a step's time that it saves, or else the rise in balance. */
    public double gain() {
        if (timeBefore != null && timeAfter != null) {
            return 1 - timeAfter.total() / timeBefore.total();
        }
        return requireNonNullElse(stepGain, balanceAfter - balanceBefore);
    }

    /** "14 moves", "a new table", or both. */
    public String change() {
        String moved = Words.count(moves, "move");
        return newTable ? (moves == 0 ? "" : moved + " and ") + "a new table" : moved;
    }

    /** What it is for, in the measure of {@link #gain}. */
    public String purpose() {
        if (stepGain != null) {
            return String.format(Locale.ROOT, "change the balance of single steps by %+.3f", stepGain);
        }
        return timeBefore == null || timeAfter == null
                ? String.format(Locale.ROOT, "take the balance from %.3f to %.3f", balanceBefore, balanceAfter)
                : String.format(
                        Locale.ROOT, "take a layer's step from %.1f to %.1f us", timeBefore.total(), timeAfter.total());
    }
}

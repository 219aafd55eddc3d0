package dev.ballast.experts.planner;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A valid placement, with what it gains and costs. Balances are those on the request's newest loads, under its
 * dispatch.
 *
 * @param balanceBefore the balance of the live placement, or of {@link Placements#initial} without one
 * @param moves 0 without a live placement
 * @param crossNodeMoves the moves of experts that other nodes hold, but not the receiver's
 * @param curve balance against moves, up to this plan's. With costs or a table it has only its two ends
 * @param fromDisk the experts that no rank can send
 * @param notes what the operator should know, such as a budget that forced moves exceeded
 * @param table null unless the dispatch is {@link Dispatch#TABLE}
 * @param timing null without costs or without any load
 */
@SuppressWarnings("ArrayRecordComponent") // Placements are large, and go straight to JSON and to the database.
public record Plan(
        int[][] placement,
        double balanceBefore,
        double balance,
        int moves,
        int crossNodeMoves,
        Bound bound,
        List<CurvePoint> curve,
        List<LostExpert> fromDisk,
        List<String> notes,
        @Nullable DispatchTable table,
        @Nullable Timing timing) {}

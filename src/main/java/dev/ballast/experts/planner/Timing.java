package dev.ballast.experts.planner;

import org.jspecify.annotations.Nullable;

/**
 * What a plan is predicted to do to the time of a step, in microseconds, on the request's own loads.
 *
 * @param before under the live placement and table, or {@link Placements#initial}; null if that lacks an expert
 * @param bound a total that no fixed placement of this shape can get below
 * @param saving what a step of the whole model saves, over all its layers. It is 0 if {@code before} is null
 * @param price how long serving waits for the moves: the stall, and in each layer the transfers of the rank that
 *     receives most. It is 0 without moves, and otherwise null if the costs have no {@code expertTransfer}
 */
public record Timing(
        @Nullable StepTime before,
        StepTime after,
        double bound,
        double saving,
        @Nullable Double price) {}

/**
 * Decides which expert lives in which slot, and under {@link dev.ballast.experts.planner.Dispatch#TABLE} which copy
 * each sender uses. Loads are {@code long[layer][expert]} and placements are {@code int[layer][slot]}; one layer's
 * placement is a <i>row</i>. Nothing here does I/O, and no method changes an array that it is given.
 *
 * <p>This package is the public face. The packages below it are its insides, apart from {@code mindie}.
 *
 * <h2>How a plan is made</h2>
 *
 * Layers are planned apart, side by side, and meet only where they share a budget of moves.
 *
 * <ol>
 *   <li><b>Forecast</b> ({@code workload}). Earlier windows give each expert's expected load and the directions in
 *       which loads drift. Single steps and routing add how experts vary together, and which share a token. Only means
 *       and covariances go further, so the search cannot fit a sample's accidents.
 *   <li><b>Start</b> ({@code start}). A re-plan mends the live row with the fewest moves that make it valid. A fresh
 *       plan gives spare slots to experts greedily, and packs the copies, heaviest first, onto the lightest rank. Under a
 *       table it may leave some slots of each rank unused, since a copy that is used costs a read.
 *   <li><b>Search</b>, by one of the two methods below. Both make the same two <i>changes</i> to a row: a <i>swap</i> of
 *       two slots' experts, and a <i>reassignment</i> of a spare copy's slot to another expert.
 *   <li><b>Spend</b> ({@code budget}). A search from the live row leaves <i>candidates</i>: its best row for each number
 *       of moves. The budget goes to whichever layer's next candidate gains most for each move, until it is spent or no
 *       move gains its price.
 *   <li><b>Score</b>. {@link dev.ballast.experts.planner.Scorer} measures the result from scratch, and {@code bound}
 *       says how much better any placement could be. A plan that the scorer finds no faster changes nothing.
 * </ol>
 *
 * <h2>The descent for balance</h2>
 *
 * From counts alone, without costs or a table, a rank's load is the sum of its copies' shares. The descent in
 * {@code balance} takes the busiest rank, and finds the change that lowers a steep penalty on high ranks most for each
 * move. Slots are kept sorted by load, so it looks only at partners of about the right weight. Where the next window is
 * uncertain, a rank's level also counts its variance, which parts experts that rise together.
 *
 * <h2>The annealing for time</h2>
 *
 * Time is no such sum: a slot costs a read however few its picks, and traffic depends on who sends. So every other
 * request goes to the annealing in {@code search}, which sees only an
 * {@link dev.ballast.experts.planner.search.Objective}. It draws a slot on a rank that matters, guesses at a few partners,
 * and weighs the best. A third kind of change sends some of an expert's senders to another copy, and a re-plan tries
 * only those at first, since they move no weight.
 *
 * <p>The objective ({@code cost}) keeps the mean and variance of each rank's work and each port's traffic, and updates
 * them in a few steps for each change. A soft maximum of these levels estimates the busiest of a random step. Without
 * costs, a pick is all that takes time. Searches are seeded and stop on a count, so a request always gives the same plan.
 */
@NullMarked
package dev.ballast.experts.planner;

import org.jspecify.annotations.NullMarked;

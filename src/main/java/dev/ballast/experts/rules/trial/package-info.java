/**
 * Measures Ballast against the engine's own balancer, on live traffic.
 *
 * <p>Each {@link dev.ballast.experts.rules.trial.Participant} alternates between the two arms in blocks, ABBA or BAAB by
 * the toss of a coin. A block gives one {@link dev.ballast.experts.rules.trial.Comparison}. The order cancels a steady
 * drift, and the coin makes all other noise as likely to favour one arm as the other, however it is correlated in time
 * or among replicas. {@link dev.ballast.experts.rules.trial.Evidence} turns the comparisons into a speed-up and its
 * interval.
 */
@NullMarked
package dev.ballast.experts.rules.trial;

import org.jspecify.annotations.NullMarked;

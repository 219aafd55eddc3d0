package dev.ballast.experts.planner.mindie;

/**
 * One layer's next layout.
 *
 * @param row the expert in each slot, or -1
 * @param gain the rise in balance; in A2A, in the share of local tokens or the share of time saved, whichever is more
 */
public record LayerPlan(int[] row, double gain) {}

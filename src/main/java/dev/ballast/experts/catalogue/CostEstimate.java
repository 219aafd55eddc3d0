package dev.ballast.experts.catalogue;

import dev.ballast.experts.planner.Costs;

/**
 * The costs of a model on some hardware and backend.
 *
 * @param nodes the domains of fast links, which a plan must take for its nodes
 * @param source a sentence that says which of the costs were measured
 */
public record CostEstimate(Costs costs, int nodes, String source) {}

package dev.ballast.experts.planner.search;

import dev.ballast.experts.planner.Costs;
import dev.ballast.experts.planner.PlanRequest;
import dev.ballast.experts.planner.layer.RankDomains;
import dev.ballast.experts.planner.workload.Demand;

/**
 * How many changes a layer's search tries. It is a count and never a time, so that plans can be repeated. The layers
 * share one allowance, so a larger model gets a shorter search of each.
 */
final class Effort {
    /** The plain tries of all layers. A plan for time from counts or steps is made at each cycle of an engine. */
    private static final double QUICK = 90_000;

    private static final double THOROUGH = 450_000;
    /** The most tries for each slot. Finding the experts that should share a rank or node takes longest. */
    private static final int QUICK_BY_SLOT = 25;

    private static final int THOROUGH_BY_SLOT = 100;
    private static final int CLUSTERING_BY_SLOT = 800;
    private static final int LEAST_BY_SLOT = 2;
    /** Small layers are the harder ones, so they count as this many slots, or four times their own. */
    private static final int LEAST_SLOTS = 256;

    private Effort() {}

    static long tries(PlanRequest request, RankDomains domains, Demand demand) {
        Costs costs = request.costs();
        boolean thorough =
                request.routing() != null || (costs == null && !request.steps().isEmpty());
        boolean clusters =
                demand.together != null && costs != null && costs.exchange().sharesCopies();
        double pairing = demand.mean.length / 256.0;
        double costOfTry = 1 + (demand.covariance == null ? 0 : 0.6 * pairing) + (clusters ? 4 * pairing : 0);
        // Working out how steps vary takes a part of the allowance.
        double quick = request.steps().isEmpty() ? QUICK : 0.75 * QUICK;
        double allowed = (thorough ? THOROUGH / Math.min(1, pairing) : quick)
                / costOfTry
                / request.shape().layers();
        long slots = Math.max(domains.slots, Math.min(LEAST_SLOTS, 4 * domains.slots));
        long most = !thorough
                ? QUICK_BY_SLOT * slots
                : Math.max(THOROUGH_BY_SLOT * slots, clusters ? (long) CLUSTERING_BY_SLOT * domains.slots : 0);

        return domains.ranks == 1 ? 0 : Math.max((long) LEAST_BY_SLOT * domains.slots, Math.min(most, (long) allowed));
    }
}

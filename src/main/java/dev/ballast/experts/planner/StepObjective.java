package dev.ballast.experts.planner;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The {@link StepCost} that one layer's row is expected to have: the busiest rank's load, and the hops if tokens are
 * known. It follows one state at a time, and weighs a change in far less time than scoring the row would take.
 */
final class StepObjective {
    /** A change seldom saves a hop for more than this part of its experts' tokens. One that needs more is not counted. */
    private static final double MOST_SAVED = 0.2;

    final Layer aim;
    final ExpectedPeak peak;
    /** What one hop of every token costs, or 0 if hops do not count. */
    final double hopPrice;

    final int picks;

    private final @Nullable Hops hops;

    StepObjective(PlanRequest request, int layer, Layer aim, @Nullable Outlook outlook) {
        this.aim = aim;
        Senders senders = aim.domains.senders;
        int experts = aim.weight.length;
        Routing routing = request.routing();
        short[] picked = routing == null ? new short[0] : routing.ofLayer(layer);
        List<long[]> steps = request.steps().stream().map(step -> step[layer]).toList();
        Covariance covariance = routing == null || steps.size() > routing.tokens() / routing.stepTokens()
                ? Covariance.ofSteps(steps, experts, senders)
                : Covariance.ofTokens(picked, routing.picks(), routing.batch(), experts, senders);
        if (outlook != null) {
            covariance.add(outlook);
        }
        picks = routing == null ? 0 : routing.picks();
        peak = new ExpectedPeak(aim, covariance);
        if (routing != null && request.hopCost() > 0 && request.shape().nodes() > 1) {
            hopPrice = request.hopCost() / routing.picks();
            hops = new Hops(aim.domains, experts, picked, routing.picks());
        } else {
            hopPrice = 0;
            hops = null;
        }
    }

    /** Returns the state's cost, and follows it from now on. */
    double start(SearchState state) {
        peak.start(state);
        if (hops != null) {
            hops.start(state);
        }
        return value();
    }

    double value() {
        return peak.value() + (hops == null ? 0 : hopPrice * hops.total());
    }

    /** Makes the change, to the state too, if it adds less than {@code allowed} to the cost. */
    boolean accept(Change change, double allowed) {
        double left = allowed - peak.weigh(change);
        int[] nodeOf = aim.domains.nodeOf;
        int[] rankOf = aim.domains.rankOfSlot;
        // A swap within a node leaves each token's nodes as they were.
        boolean sameHops = change.other != Search.NONE && nodeOf[rankOf[change.slot]] == nodeOf[rankOf[change.other]];
        Hops counted = sameHops ? null : hops;
        if (counted != null) {
            double mostSaved = MOST_SAVED * counted.tokensWith(change);
            left = left + hopPrice * mostSaved > 0 ? left - hopPrice * counted.weigh(change, left / hopPrice) : left;
        }
        if (!(left > 0)) {
            peak.undo();
            return false;
        }
        peak.commit();
        if (counted != null) {
            counted.commit();
        }
        change.apply();
        return true;
    }
}

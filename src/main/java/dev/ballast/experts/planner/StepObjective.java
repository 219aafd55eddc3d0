package dev.ballast.experts.planner;

import dev.ballast.experts.planner.dispatch.Senders;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The {@link StepCost} that one layer's row is expected to have: the busiest rank's load, and the hops if tokens are
 * known. It follows one state at a time, and weighs a change in far less time than scoring the row would take.
 */
final class StepObjective {

    final Layer aim;
    final ExpectedPeak peak;
    /** What one hop of every token costs, or 0 if hops do not count. */
    final double hopPrice;

    final int picks;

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
        hopPrice = 0;
    }

    /** Returns the state's cost, and follows it from now on. */
    double start(SearchState state) {
        peak.start(state);

        return value();
    }

    double value() {
        return peak.value();
    }

    /** Makes the change, to the state too, if it adds less than {@code allowed} to the cost. */
    boolean accept(Change change, double allowed) {
        double left = allowed - peak.weigh(change);
        if (!(left > 0)) {
            peak.undo();
            return false;
        }
        peak.commit();

        change.apply();
        return true;
    }
}

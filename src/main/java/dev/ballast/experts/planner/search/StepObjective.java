package dev.ballast.experts.planner.search;
import dev.ballast.experts.planner.StepCost;
import dev.ballast.experts.planner.Routing;
import dev.ballast.experts.planner.workload.Covariance;
import dev.ballast.experts.planner.layer.Change;
import dev.ballast.experts.planner.PlanRequest;
import dev.ballast.experts.planner.balance.LoadedRow;
import dev.ballast.experts.planner.cost.ExpectedPeak;
import dev.ballast.experts.planner.layer.Layer;
import dev.ballast.experts.planner.dispatch.Senders;
import dev.ballast.experts.planner.workload.Outlook;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The {@link StepCost} that one layer's row is expected to have: the busiest rank's load, and the hops if tokens are
 * known. It follows one state at a time, and weighs a change in far less time than scoring the row would take.
 */
public final class StepObjective {

    public final Layer target;
    public final ExpectedPeak peak;
    /** What one hop of every token costs, or 0 if hops do not count. */
    public final double hopPrice;

    public final int picks;

    public StepObjective(PlanRequest request, int layer, Layer target, @Nullable Outlook outlook) {
        this.target = target;
        Senders senders = target.domains.senders;
        int experts = target.weight.length;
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
        peak = new ExpectedPeak(target, covariance);
        hopPrice = 0;
    }

    /** Returns the state's cost, and follows it from now on. */
    public double start(LoadedRow state) {
        peak.start(state);

        return value();
    }

    public double value() {
        return peak.value();
    }

    /** Makes the change, to the state too, if it adds less than {@code allowed} to the cost. */
    public boolean accept(Change change, double allowed) {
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

package dev.ballast.experts.changes;

import dev.ballast.experts.model.Layout;
import dev.ballast.experts.planner.CurvePoint;
import dev.ballast.experts.planner.Plan;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A change that has been worked out, and not yet stored. */
public record Draft(
        long[][] loads, Layout from, Layout to, Figures figures, List<CurvePoint> curve, Duration planningTime) {

    /** A change to a placement that did not come from the planner. */
    public static Draft between(Layout from, Layout to, long[][] loads) {
        return of(from, to, loads, null, Duration.ZERO);
    }

    static Draft of(Layout from, Layout to, long[][] loads, @Nullable Plan plan, Duration planningTime) {
        Transfers transfers = Transfers.between(from, to);
        Figures figures = new Figures(
                from.balance(loads),
                to.balance(loads),
                transfers.count(),
                transfers.crossNode(),
                transfers.fromDisk(),
                plan == null ? null : plan.bound(),
                plan == null ? List.of() : plan.notes());
        return new Draft(loads, from, to, figures, plan == null ? List.of() : plan.curve(), planningTime);
    }
}

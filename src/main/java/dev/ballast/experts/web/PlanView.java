package dev.ballast.experts.web;

import dev.ballast.experts.planner.CurvePoint;
import dev.ballast.experts.rules.Serving;
import dev.ballast.experts.rules.rearrangement.RearrangementPlan;
import io.swagger.v3.oas.annotations.media.Schema;
import java.util.List;
import java.util.SortedSet;

/** The matrices of a rearrangement. */
@Schema(name = "RearrangementPlan")
public record PlanView(
        @Schema(description = "`[layer][expert]`") long[][] loads,
        @Schema(description = "`[layer][slot]`") int[][] placementBefore,
        @Schema(description = "`[layer][slot]`") int[][] placementAfter,
        @Schema(description = "`[layer][rank]`") double[][] rankLoadsBefore,
        @Schema(description = "`[layer][rank]`") double[][] rankLoadsAfter,

        @Schema(description = "The balance that each number of moves would buy")
        List<CurvePoint> curve,

        SortedSet<Integer> deadRanksBefore,
        SortedSet<Integer> deadRanksAfter) {

    static PlanView of(RearrangementPlan plan, Serving serving) {
        return new PlanView(
                plan.loads(),
                plan.from().experts(),
                plan.to().experts(),
                serving.rankLoads(plan.from(), plan.loads()),
                serving.rankLoads(plan.to(), plan.loads()),
                plan.curve(),
                plan.from().rankSet().deadRanks(),
                plan.to().rankSet().deadRanks());
    }
}

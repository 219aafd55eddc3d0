package dev.ballast.experts.changes;

import dev.ballast.experts.model.Layout;
import dev.ballast.experts.planner.CurvePoint;
import dev.ballast.experts.planner.Placements;
import io.swagger.v3.oas.annotations.media.Schema;
import java.util.List;

/** The matrices of a rearrangement. */
@Schema(name = "RearrangementPlan")
public record PlanView(
        @Schema(description = "`[layer][expert]`") long[][] loads,
        @Schema(description = "`[layer][slot]`") int[][] placementBefore,
        @Schema(description = "`[layer][slot]`") int[][] placementAfter,
        @Schema(description = "`[layer][rank]`") double[][] rankLoadsBefore,
        @Schema(description = "`[layer][rank]`") double[][] rankLoadsAfter,

        @Schema(description = "The balance that each number of moves would buy")
        List<CurvePoint> curve) {

    static PlanView of(Draft draft) {
        Layout from = draft.from();
        Layout to = draft.to();
        return new PlanView(
                draft.loads(),
                from.placement(),
                to.placement(),
                Placements.rankLoads(
                        draft.loads(), from.placement(), from.shape().ranks()),
                Placements.rankLoads(draft.loads(), to.placement(), to.shape().ranks()),
                draft.curve());
    }
}

package dev.ballast.experts.offline;

import dev.ballast.experts.formats.placements.PlacementFormat;
import dev.ballast.experts.planner.Dispatch;
import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.Shape;
import java.util.Arrays;
import java.util.Collections;

/** The placements that an engine has without any plan. */
final class Baselines {
    private Baselines() {}

    /** Unless an engine is named, modulo dispatch stands for vllm-ascend, which starts unlike the others. */
    static int[][] engineStart(PlanInput input) {
        PlacementFormat engine = input.options().engine() == null && input.dispatch() == Dispatch.MODULO
                ? PlacementFormat.VLLM_ASCEND
                : input.engine();
        Shape shape = input.shape();
        return everyLayer(shape, engine.startUpRow(shape.experts(), shape.ranks(), shape.slots()));
    }

    /** An engine with its balancer off: one copy of each expert, in order, and the spare slots unused. */
    static int[][] unbalanced(Shape shape) {
        int[] row = new int[shape.slots()];
        Arrays.fill(row, Placements.EMPTY);
        int expert = 0;
        for (int rank = 0; rank < shape.ranks(); rank++) {
            int held = shape.experts() / shape.ranks() + (rank < shape.experts() % shape.ranks() ? 1 : 0);
            for (int slot = 0; slot < held; slot++) {
                row[rank * shape.slotsPerRank() + slot] = expert++;
            }
        }
        return everyLayer(shape, row);
    }

    private static int[][] everyLayer(Shape shape, int[] row) {
        return Collections.nCopies(shape.layers(), row).toArray(int[][]::new);
    }
}

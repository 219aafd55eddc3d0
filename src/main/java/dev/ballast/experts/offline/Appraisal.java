package dev.ballast.experts.offline;

import dev.ballast.experts.planner.Mode;
import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.PlanRequest;
import dev.ballast.experts.planner.Planner;
import dev.ballast.experts.planner.Shape;
import dev.ballast.experts.planner.SparePoint;
import dev.ballast.experts.planner.StepCost;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/** What a finished plan costs step by step: on its own steps, on others, and with other numbers of slots. */
final class Appraisal {
    private final PlanInput input;
    private final Recording recording;
    private final PlanOptions options;
    private final int[][] placement;
    private final Planner planner;
    private final @Nullable StepCost fitted;
    private final @Nullable HeldOut heldOut;

    Appraisal(PlanInput input, Recording recording, PlanOptions options, int[][] placement, Planner planner) {
        this.input = input;
        this.recording = recording;
        this.options = options;
        this.placement = placement;
        this.planner = planner;
        // One matrix of counts is a sum of unknown steps.
        fitted = recording.steps() > 1 || recording instanceof Recording.Routed ? cost(placement) : null;
        heldOut = fitted == null || recording.steps() < 2
                ? null
                : new HeldOut(recording, input.shape(), placement, options.dispatchOrEven(), fitted);
    }

    @Nullable
    StepFigures fitted() {
        return fitted == null ? null : StepFigures.of(fitted, recording);
    }

    /** Null also where the starting placement has lost an expert, whose tokens then have nowhere to go. */
    @Nullable
    StepFigures before() {
        int[][] live = input.live();
        boolean whole = Arrays.stream(live)
                .flatMap(row -> Arrays.stream(
                        Placements.slotsByExpert(row, input.shape().experts())))
                .allMatch(slots -> slots.length > 0);
        return fitted == null || !whole ? null : StepFigures.of(cost(live), recording);
    }

    /** The trial may make as many moves as the plan made in its layers. */
    @Nullable
    StepFigures heldOut(Mode mode, IntConsumer layersDone) {
        if (heldOut == null) {
            return null;
        }
        Shape shape = input.shape();
        PlanRequest trial = options.applyTo(heldOut.trial(shape, shape.slots())).withProgress(layersDone);
        if (mode != Mode.FRESH) {
            int[][] live = heldOut.rows(input.live());
            trial = trial.withLive(live)
                    .withMode(mode)
                    .withMaxMoves(Placements.moves(live, heldOut.rows(placement), shape.slotsPerRank()));
        }
        return StepFigures.of(heldOut.estimate(planner, trial), recording);
    }

    List<Sizing> sizing(List<SparePoint> curve) {
        return curve.stream()
                .map(point -> Sizing.of(
                        point, input.shape(), options.dispatchOrEven(), heldOutCost(point), options.expertBytes()))
                .toList();
    }

    private @Nullable Double heldOutCost(SparePoint point) {
        if (heldOut == null) {
            return null;
        }
        return heldOut.estimate(planner, options.applyTo(heldOut.trial(input.shape(), point.slots())))
                .stepCost();
    }

    private StepCost cost(int[][] rows) {
        return recording.cost(input.shape(), rows, options.dispatchOrEven());
    }
}

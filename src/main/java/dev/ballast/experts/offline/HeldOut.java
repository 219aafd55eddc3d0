package dev.ballast.experts.offline;

import dev.ballast.experts.planner.Dispatch;
import dev.ballast.experts.planner.PlanRequest;
import dev.ballast.experts.planner.Planner;
import dev.ballast.experts.planner.Shape;
import dev.ballast.experts.planner.StepCost;
import java.util.Arrays;
import java.util.stream.IntStream;

/**
 * Estimates what a plan gives on steps that it was not made from. A trial plan is made without the last quarter of the
 * steps. On those steps it does worse than the real plan, which has seen them, and the fitted figures are scaled by that
 * ratio. A trial plans only some of the layers, so that it adds little to the time.
 */
final class HeldOut {
    private static final int QUARTER = 4;
    private static final int FEWEST_LAYERS = 6;

    private final int[] layers;
    private final Recording seen;
    private final Recording unseen;
    private final Dispatch dispatch;
    private final StepCost fitted;
    private final StepCost fittedOnUnseen;

    /** The recording has two steps or more, and {@code fitted} is the placement's cost on all of them. */
    HeldOut(Recording recording, Shape shape, int[][] placement, Dispatch dispatch, StepCost fitted) {
        int count = trialLayers(shape.layers());
        layers = IntStream.range(0, count)
                .map(at -> (2 * at + 1) * shape.layers() / (2 * count))
                .toArray();
        Recording sampled = recording.layers(layers);
        int cut = sampled.steps() - Math.max(1, sampled.steps() / QUARTER);
        seen = sampled.range(0, cut);
        unseen = sampled.range(cut, sampled.steps());
        this.dispatch = dispatch;
        this.fitted = fitted;
        fittedOnUnseen = unseen.cost(shape(shape, shape.slots()), rows(placement), dispatch);
    }

    static int trialLayers(int layers) {
        return Math.min(layers, Math.max(FEWEST_LAYERS, layers / QUARTER));
    }

    /** A fresh trial for the model with this many slots, to which the caller adds what the real plan was told. */
    PlanRequest trial(Shape whole, int slots) {
        return seen.inform(PlanRequest.of(shape(whole, slots), seen.total()));
    }

    /** The trial's rows of a placement. */
    int[][] rows(int[][] placement) {
        return Arrays.stream(layers).mapToObj(layer -> placement[layer]).toArray(int[][]::new);
    }

    StepCost estimate(Planner planner, PlanRequest trial) {
        StepCost got = unseen.cost(trial.shape(), planner.plan(trial).placement(), dispatch);
        return new StepCost(
                Math.min(1, scaled(fitted.stepBalance(), got.stepBalance(), fittedOnUnseen.stepBalance())),
                Math.min(trial.shape().nodes() - 1, scaled(fitted.hops(), got.hops(), fittedOnUnseen.hops())),
                Math.max(1, scaled(fitted.stepCost(), got.stepCost(), fittedOnUnseen.stepCost())));
    }

    private Shape shape(Shape whole, int slots) {
        return new Shape(layers.length, whole.experts(), whole.ranks(), slots, whole.nodes(), whole.groups());
    }

    private static double scaled(double figure, double trial, double real) {
        return real > 0 ? figure * trial / real : trial;
    }
}

package dev.ballast.experts.planner;

import java.util.List;
import java.util.Objects;

/**
 * What a placement costs step by step. It is a model: it leaves out overlap, and the time to read weights.
 *
 * @param stepBalance the sum over steps and layers of the mean picks of a rank, over the sum of the largest
 * @param hops how many other nodes a token reaches in a layer, on average
 * @param stepCost the busiest rank's picks and a rank's part of the hops, over the picks of a perfectly even step
 */
public record StepCost(double stepBalance, double hops, double stepCost) {
    /** A hop's time in picks, unless another is given. It is 3 to 6 for today's models on 50 GB/s links. */
    public static final double HOP_COST = 4;

    public static StepCost of(Shape shape, int[][] placement, Dispatch dispatch, Routing routing, double hopCost) {
        return of(
                PlanRequest.of(shape, routing.counts(shape.experts()))
                        .withRouting(routing)
                        .withDispatch(dispatch),
                placement);
    }

    private static StepCost of(PlanRequest request, int[][] placement) {
        double balance =
                Objects.requireNonNullElse(Scorer.of(request, placement, null).stepBalance(), 1.0);
        return new StepCost(balance, 0, 1 / balance);
    }

    public static StepCost ofSteps(Shape shape, int[][] placement, Dispatch dispatch, List<long[][]> steps) {
        return of(PlanRequest.of(shape, steps.get(0)).withSteps(steps).withDispatch(dispatch), placement);
    }
}

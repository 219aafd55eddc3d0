package dev.ballast.experts.planner;

/** The predicted microseconds of one step in the mean layer, of those that have load. */
public record StepTime(double compute, double exchange, double total) {
    public static StepTime of(double compute, double exchange) {
        return new StepTime(compute, exchange, compute + exchange);
    }
}

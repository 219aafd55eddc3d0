package dev.ballast.experts.planner;

import dev.ballast.platform.Refusal;

/** Plans placements. The same request gives the same plan on any number of threads, and a planner can be shared. */
public final class Planner {

    private final int threads;

    public Planner(int threads) {
        if (threads < 1) {
            throw Refusal.invalid("threads is %d, but must be 1 or more", threads);
        }
        this.threads = threads;
    }

    public Plan plan(PlanRequest request) {
        Plan plan = new Planning(request, threads).plan();
        // The search follows an estimate, and the scorer has the last word on whether its moves gain anything.
        Timing timing = plan.timing();
        boolean futile = timing != null && timing.before() != null && timing.saving() <= 0 && plan.moves() > 0;
        if (!futile || !request.earlier().isEmpty() || request.shape().tied()) {
            return plan;
        }
        Plan unmoved =
                new Planning(request.withMode(Mode.REPLAN).withMaxMoves(0).withProgress(done -> {}), threads).plan();
        return unmoved.moves() == 0 ? unmoved : plan;
    }
}

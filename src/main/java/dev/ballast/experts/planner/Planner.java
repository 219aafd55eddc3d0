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
        return new Planning(request, threads).plan();
    }
}

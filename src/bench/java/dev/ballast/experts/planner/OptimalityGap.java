package dev.ballast.experts.planner;

import java.util.DoubleSummaryStatistics;
import java.util.Locale;
import java.util.Random;

/** Prints how far plans and bounds are from the exact optima of generated small cases. */
public final class OptimalityGap {
    private static final int CASES = 100;

    private OptimalityGap() {}

    public static void main(String[] args) {
        System.out.println(
                "| Cases | Plans that are optimal | Optimum - plan, mean (worst) | Bound - optimum, mean (least) |");
        System.out.println("|---|---|---|---|");
        measure("Fresh", false, false);
        measure("Fresh, groups tied", true, false);
        measure("Re-plan with 1 to 4 moves", false, true);
    }

    private static void measure(String name, boolean tied, boolean budgeted) {
        Random random = new Random(2);
        DoubleSummaryStatistics planGaps = new DoubleSummaryStatistics();
        DoubleSummaryStatistics boundGaps = new DoubleSummaryStatistics();
        int optimal = 0;
        for (int run = 0; run < CASES; run++) {
            PlanRequest request = Optimum.smallCase(random, tied, budgeted);
            Plan plan = new Planner(1).plan(request);
            double optimum = Optimum.balance(request);
            planGaps.accept(optimum - plan.balance());
            boundGaps.accept(plan.bound().balance() - optimum);
            optimal += optimum - plan.balance() < 1e-9 ? 1 : 0;
        }
        System.out.printf(
                Locale.ROOT,
                "| %s | %d of %d | %.4f (%.4f) | %.4f (%.4f) |%n",
                name,
                optimal,
                CASES,
                planGaps.getAverage(),
                planGaps.getMax(),
                boundGaps.getAverage(),
                boundGaps.getMin());
    }
}

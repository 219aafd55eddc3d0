package dev.ballast.experts.planner;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.util.DoubleSummaryStatistics;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class OptimumTest {
    private static final double ROUNDING = 1e-9;

    @Test
    void theSolverFindsAnOptimumThatIsKnown() {
        // 9 + 1 and 4 + 3 is the best pairing.
        PlanRequest request = PlanRequest.of(new Shape(1, 4, 2, 4, 1, 0), new long[][] {{9, 4, 3, 1}});

        assertThat(Optimum.balance(request)).isCloseTo(0.85, within(ROUNDING));
    }

    @ParameterizedTest
    @CsvSource({"false, false, 0.003", "true, false, 0.003", "false, true, 0.01"})
    void theOptimumLiesBetweenThePlanAndItsBound(boolean tied, boolean budgeted, double meanGap) {
        Random random = new Random(1);
        DoubleSummaryStatistics gaps = new DoubleSummaryStatistics();
        for (int run = 0; run < 10; run++) {
            PlanRequest request = Optimum.smallCase(random, tied, budgeted);
            Plan plan = new Planner(1).plan(request);
            double optimum = Optimum.balance(request);

            assertThat(optimum)
                    .isBetween(plan.balance() - ROUNDING, plan.bound().balance() + ROUNDING);
            gaps.accept(optimum - plan.balance());
        }
        assertThat(gaps.getAverage()).isLessThan(meanGap);
    }
}

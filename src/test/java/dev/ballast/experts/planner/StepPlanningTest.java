package dev.ballast.experts.planner;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Plans for a dispatch, for single steps and for single tokens, on generated routing that they have not seen. */
class StepPlanningTest {
    private static final Shape SHAPE = new Shape(1, 32, 8, 40, 2, 0);

    private final Planner planner = new Planner(1);
    private final Random random = new Random(5);
    private final Routing seen = Workloads.routing(random, SHAPE, 4, 8192, 64, 128);
    private final Routing unseen = Workloads.routing(random, SHAPE, 4, 8192, 64, 128);
    private final PlanRequest counts = PlanRequest.of(SHAPE, seen.counts(32));
    private final int[][] byCounts = planner.plan(counts).placement();

    @ParameterizedTest
    @EnumSource(Mode.class)
    void everyModeBalancesTheSharesThatRanksReallyGet(Mode mode) {
        Shape shape = new Shape(4, 64, 8, 88, 2, 0);
        PlanRequest request = PlanRequest.of(shape, Workloads.skewed(random, 4, 64, 1.2));
        int[][] forEqualShares = planner.plan(request).placement();

        for (Dispatch dispatch : List.of(Dispatch.NEAREST, Dispatch.MODULO)) {
            Plan plan = planner.plan(request.withLive(forEqualShares)
                    .withMode(mode)
                    .withMovePrice(0.02)
                    .withDispatch(dispatch));

            assertThat(plan.balanceBefore()).isLessThan(0.96);
            assertThat(plan.balance()).isGreaterThan(0.98);
        }
    }

    @Test
    void singleStepsPartExpertsThatRiseTogether() {
        Plan plan = planner.plan(counts.withSteps(Workloads.steps(seen, 32)));

        assertThat(cost(plan.placement(), Dispatch.EVEN).stepBalance())
                .isGreaterThan(cost(byCounts, Dispatch.EVEN).stepBalance() + 0.05);
    }

    @Test
    void aLargerBudgetBuysCheaperStepsAndProgressCountsEachLayerOnce() {
        double last = cost(byCounts, Dispatch.EVEN).stepCost();
        for (int budget : new int[] {4, 30}) {
            List<Integer> heard = new ArrayList<>();

            Plan plan = planner.plan(counts.withRouting(seen)
                    .withLive(byCounts)
                    .withMaxMoves(budget)
                    .withProgress(heard::add));

            assertThat(plan.moves()).isBetween(1, budget);
            assertThat(cost(plan.placement(), Dispatch.EVEN).stepCost()).isLessThan(last);
            assertThat(heard).containsExactly(1);
            last = cost(plan.placement(), Dispatch.EVEN).stepCost();
        }
    }

    @Test
    void anotherSampleOfTheSameTrafficMovesLittle() {
        int[][] live = planner.plan(counts.withRouting(seen)).placement();

        assertThat(planner.plan(counts.withRouting(seen).withLive(live).withMode(Mode.FRESH))
                        .moves())
                .isZero();
        assertThat(planner.plan(counts.withRouting(unseen).withLive(live).withMode(Mode.PRICED))
                        .moves())
                .isLessThanOrEqualTo(2);
    }

    private StepCost cost(int[][] placement, Dispatch dispatch) {
        return StepCost.of(SHAPE, placement, dispatch, unseen, 4);
    }
}

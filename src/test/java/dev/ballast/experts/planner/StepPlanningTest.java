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
    private static final Routing SEEN = Workloads.routing(new Random(5), SHAPE, 4, 8192, 64, 128);
    private static final Routing UNSEEN = Workloads.routing(new Random(6), SHAPE, 4, 8192, 64, 128);
    private static final PlanRequest COUNTS = PlanRequest.of(SHAPE, SEEN.counts(32));

    private final Planner planner = new Planner(1);
    private final Plan byCounts = planner.plan(COUNTS);

    @ParameterizedTest
    @EnumSource(Mode.class)
    void everyModeBalancesTheSharesThatRanksReallyGet(Mode mode) {
        Shape shape = new Shape(4, 64, 8, 88, 2, 0);
        PlanRequest request = PlanRequest.of(shape, Workloads.skewed(new Random(5), 4, 64, 1.2));
        int[][] forEqualShares = planner.plan(request).placement();
        for (Dispatch dispatch : List.of(Dispatch.NEAREST, Dispatch.MODULO, Dispatch.HASH)) {
            Plan plan = planner.plan(request.withLive(forEqualShares)
                    .withMode(mode)
                    .withMovePrice(0.02)
                    .withBatch(40, 4)
                    .withDispatch(dispatch));

            assertThat(plan.balanceBefore()).isLessThan(0.96);
            assertThat(plan.balance()).isGreaterThan(0.98);
        }
    }

    @Test
    void singleStepsPartExpertsThatRiseTogether() {
        Plan plan = planner.plan(COUNTS.withSteps(Workloads.steps(SEEN, 32)));

        assertThat(unseen(COUNTS, plan).stepBalance())
                .isGreaterThan(unseen(COUNTS, byCounts).stepBalance() + 0.05);
    }

    @Test
    void routingKeepsExpertsTogetherOnlyWhereThatSavesCopies() {
        PlanRequest routed = COUNTS.withRouting(SEEN).withDispatch(Dispatch.NEAREST);
        PlanRequest byNode = routed.withCosts(new Costs(Exchange.NODE, 0, 0.01, 0, 1, 0.01, 0, null, null));

        Scorer balanced = unseen(byNode, planner.plan(routed));
        Scorer timed = unseen(byNode, planner.plan(byNode));

        assertThat(timed.hops()).isLessThan(balanced.hops() - 0.1);
        assertThat(timed.time().total()).isLessThan(balanced.time().total());
        assertThat(balanced.stepBalance()).isGreaterThan(timed.stepBalance());
    }

    @Test
    void aLargerBudgetBuysEvenerStepsAndProgressCountsEachLayerOnce() {
        double last = unseen(COUNTS, byCounts).stepBalance();
        for (int budget : new int[] {4, 30}) {
            List<Integer> heard = new ArrayList<>();
            Plan plan = planner.plan(COUNTS.withSteps(Workloads.steps(SEEN, 32))
                    .withLive(byCounts.placement())
                    .withMaxMoves(budget)
                    .withProgress(heard::add));

            assertThat(plan.moves()).isBetween(1, budget);
            assertThat(unseen(COUNTS, plan).stepBalance()).isGreaterThan(last);
            assertThat(heard).containsExactly(1);
            last = unseen(COUNTS, plan).stepBalance();
        }
    }

    @Test
    void anotherSampleOfTheSameTrafficMovesLittle() {
        PlanRequest live =
                COUNTS.withLive(planner.plan(COUNTS.withRouting(SEEN)).placement());

        assertThat(planner.plan(live.withRouting(SEEN).withMode(Mode.FRESH)).moves())
                .isZero();
        assertThat(planner.plan(live.withRouting(UNSEEN).withMode(Mode.PRICED)).moves())
                .isLessThanOrEqualTo(2);
    }

    private static Scorer unseen(PlanRequest request, Plan plan) {
        return Scorer.of(request.withRouting(UNSEEN), plan.placement(), plan.table());
    }
}

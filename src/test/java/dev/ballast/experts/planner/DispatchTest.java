package dev.ballast.experts.planner;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Where tokens go under each dispatch, and what that costs, on cases small enough to work out by hand. */
class DispatchTest {
    /** Three nodes of two ranks. Expert 0 is on ranks 0, 1 and 2, and the others have one copy. */
    private static final Shape SHAPE = new Shape(1, 4, 6, 6, 3, 0);

    private static final int[][] PLACEMENT = {{0, 0, 0, 1, 2, 3}};
    private static final long[][] LOADS = {{18, 0, 0, 0}};

    @Test
    void eachDispatchSharesAnExpertInItsOwnWay() {
        assertThat(rankLoads(PLACEMENT, Dispatch.EVEN)).containsExactly(new double[] {6, 6, 6, 0, 0, 0}, within(1e-9));
        assertThat(rankLoads(PLACEMENT, Dispatch.NEAREST))
                .containsExactly(new double[] {5, 5, 8, 0, 0, 0}, within(1e-9));
        assertThat(rankLoads(new int[][] {{0, 0, 0, 0, 1, 2}}, Dispatch.MODULO))
                .containsExactly(new double[] {6, 6, 3, 3, 0, 0}, within(1e-9));
    }

    @Test
    void vllmsHashSharesSixteenTokensARankUnevenly() {
        PlanRequest request = PlanRequest.of(SHAPE, new long[][] {{16, 0, 0, 0}})
                .withDispatch(Dispatch.HASH)
                .withBatch(96, 1);

        assertThat(Scorer.of(request, PLACEMENT, null).rankLoads()[0])
                .containsExactly(new double[] {7, 4, 5, 0, 0, 0}, within(1e-9));
    }

    @Test
    void aTableNamesTheCopyUntilItNoLongerFits() {
        PlanRequest request = PlanRequest.of(SHAPE, LOADS).withDispatch(Dispatch.TABLE);
        DispatchTable table = new DispatchTable(new int[][][] {{{0, 0, 0, 0, 0, 2}, {3}, {4}, {5}}});

        assertThat(Scorer.of(request, PLACEMENT, table).rankLoads()[0])
                .containsExactly(new double[] {15, 0, 3, 0, 0, 0}, within(1e-9));
        assertThat(Scorer.of(request, new int[][] {{0, 0, 1, 1, 2, 3}}, table).rankLoads()[0])
                .containsExactly(new double[] {9, 9, 0, 0, 0, 0}, within(1e-9));
    }

    @Test
    void aDeadRankSendsNothing() {
        int[][] placement = {{0, 0, 1, 2, 3, -1}};

        assertThat(rankLoads(placement, Dispatch.MODULO))
                .containsExactly(new double[] {10.8, 7.2, 0, 0, 0, 0}, within(1e-9));
        assertThat(Placements.balance(LOADS, placement, SHAPE, Dispatch.NEAREST))
                .isCloseTo(3.6 / 9, within(1e-9));
    }

    @Test
    void stepsAreWorseBalancedThanTheirSum() {
        Shape shape = new Shape(1, 2, 2, 2, 1, 0);
        List<long[][]> steps = List.of(new long[][] {{3, 1}}, new long[][] {{1, 3}});

        Scorer scorer =
                Scorer.of(PlanRequest.of(shape, new long[][] {{4, 4}}).withSteps(steps), new int[][] {{0, 1}}, null);

        assertThat(scorer.balance()).isEqualTo(1);
        assertThat(scorer.stepBalance()).isEqualTo(2.0 / 3);
    }

    @Test
    void aTableFollowsTheRuleAndGivesFreeRanksToTheLightestCopies() {
        int[][] table = Routes.table(SHAPE, Dispatch.NEAREST, PLACEMENT[0], LOADS[0]);

        assertThat(Arrays.copyOf(table[0], 4)).containsExactly(0, 1, 2, 2);
        assertThat(Arrays.copyOfRange(table[0], 4, 6)).containsExactlyInAnyOrder(0, 1);
        assertThat(table[3]).containsOnly(5);
    }

    @Test
    void routingThatDoesNotFitIsRefusedWithThePlace() {
        Routing routing = new Routing(2, 1, new short[] {0, 1, 2, 7}, 1);

        assertThat(routing.range(0, 1).counts(2)).isDeepEqualTo(new long[][] {{1, 0}, {0, 1}});
        assertThatThrownBy(() -> routing.counts(4))
                .hasMessage("token 1 of the routing picks expert 7 in layer 1, but experts go from 0 to 3");
        assertThatThrownBy(() -> PlanRequest.of(SHAPE, LOADS).withRouting(routing))
                .hasMessage("the routing has 2 layers, but the model has 1");
    }

    private static double[] rankLoads(int[][] placement, Dispatch dispatch) {
        return Placements.rankLoads(LOADS, placement, SHAPE, dispatch)[0];
    }
}

package dev.ballast.experts.planner;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The default policy on generated traces, against a fresh plan for each window, which is what the peers make. */
class PolicyTest {
    private static final Shape SHAPE = new Shape(4, 64, 8, 72, 1, 0);

    private final Random random = new Random(3);
    private final long[][] usual = Workloads.skewed(random, 4, 64, 0.7);
    private final long[][] other = Workloads.skewed(random, 4, 64, 0.7);

    @Test
    void noiseIsAveragedInsteadOfChased() {
        assertBeatsFreshPlans(trace(20, window -> Workloads.disturbed(random, usual, 0.15)), 0.01);
    }

    @Test
    void expertsThatRiseTogetherAreDrawnApart() {
        List<long[][]> windows = trace(20, window -> {
            double mix = random.nextDouble();
            return Workloads.blend(mix, usual, 1 - mix, other);
        });

        assertBeatsFreshPlans(windows, 0.03);
    }

    @Test
    void aShiftIsFollowedAtOnce() {
        List<long[][]> windows = trace(11, window -> Workloads.disturbed(random, window < 10 ? usual : other, 0.03));

        Plan plan = new Planner(1).plan(Policy.request(SHAPE, windows, fresh(usual), false));

        assertThat(plan.balanceBefore()).isLessThan(0.8);
        assertThat(plan.balance()).isGreaterThan(0.95);
    }

    @Test
    void steadyLoadsMoveNothing() {
        assertThat(new Planner(1)
                        .plan(Policy.request(SHAPE, trace(5, window -> usual), fresh(usual), false))
                        .moves())
                .isZero();
    }

    @ParameterizedTest
    @CsvSource({"8, 2, 8", "8, 2, 10", "16, 4, 20", "64, 8, 72"})
    void aSteadyLoadComesToRestNearTheBestBalance(int experts, int ranks, int slots) {
        Shape shape = new Shape(2, experts, ranks, slots, 1, 0);
        long[][] loads = Workloads.skewed(random, 2, experts, 0.7);
        Plan plan = new Planner(1).plan(PlanRequest.of(shape, Workloads.disturbed(random, loads, 0.4)));

        for (int windows = 1; windows <= 20; windows++) {
            plan = new Planner(1).plan(Policy.request(shape, trace(windows, window -> loads), plan.placement(), false));
        }

        assertThat(plan.moves()).isZero();
        assertThat(plan.balance())
                .isGreaterThan(new Planner(1).plan(PlanRequest.of(shape, loads)).balance() - 0.012);
    }

    @Test
    void aHigherPriceBuysFewerMoves() {
        PlanRequest shifted = Policy.request(SHAPE, trace(1, window -> other), fresh(usual), false);

        List<Integer> moves = Stream.of(0.02, PlanRequest.MOVE_PRICE, 4.0, 1000.0)
                .map(price -> new Planner(1).plan(shifted.withMovePrice(price)).moves())
                .toList();

        assertThat(moves)
                .isSortedAccordingTo(Comparator.reverseOrder())
                .doesNotHaveDuplicates()
                .endsWith(0);
    }

    private static void assertBeatsFreshPlans(List<long[][]> windows, double margin) {
        Replay policy = Replay.ofPolicy(SHAPE, windows);
        Replay afresh = Replay.of(
                SHAPE, windows, windows.stream().map(PolicyTest::fresh).toList());

        assertThat(policy.balance()).isGreaterThan(afresh.balance() + margin);
        assertThat(policy.moves()).isLessThan(afresh.moves() / 6);
    }

    private static List<long[][]> trace(int windows, IntFunction<long[][]> loads) {
        return IntStream.range(0, windows).mapToObj(loads).toList();
    }

    private static int[][] fresh(long[][] loads) {
        return new Planner(1).plan(PlanRequest.of(SHAPE, loads)).placement();
    }
}

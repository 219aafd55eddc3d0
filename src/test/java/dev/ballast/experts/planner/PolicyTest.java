package dev.ballast.experts.planner;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Random;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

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

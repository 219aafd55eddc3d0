package dev.ballast.experts.planner;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.ballast.testing.RecordedData;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The planner's lead on recorded loads. Each figure to reach is above the best peer's; see docs/benchmarks.md. */
class RecordedLoadsTest {
    private static final Map<String, List<long[][]>> READ = new ConcurrentHashMap<>();

    private final Planner planner = new Planner(2);

    @ParameterizedTest
    @CsvSource({"32, 288, 1, 0, 0.999", "32, 288, 4, 8, 0.7613", "16, 256, 1, 0, 0.999"})
    void freshPlans(int ranks, int slots, int nodes, int groups, double balance) {
        Shape shape = new Shape(58, 256, ranks, slots, nodes, groups);

        assertThat(planner.plan(PlanRequest.of(shape, windows("deepseek-v3", 1).get(3)))
                        .balance())
                .isGreaterThan(balance);
    }

    @ParameterizedTest
    @CsvSource({
        "deepseek-v3, 1, 3, 32, 288, 334, 0.9351",
        "deepseek-v3, 1, 3, 32, 288, 1968, 0.9939",
        "deepseek-v3, 9, 11, 72, 288, 3576, 0.9748",
        "deepseek-v2-lite, 0, 1, 8, 72, 228, 0.99"
    })
    void replans(String trace, int from, int to, int ranks, int slots, int budget, double balance) {
        List<long[][]> windows = windows(trace, 1);
        Shape shape = Workloads.shape(windows.get(0), ranks, slots);
        int[][] live = planner.plan(PlanRequest.of(shape, windows.get(from))).placement();

        Plan plan = planner.plan(
                PlanRequest.of(shape, windows.get(to)).withLive(live).withMaxMoves(budget));

        assertThat(plan.balance()).isGreaterThan(balance);
    }

    @Test
    void thePolicyBeatsVllmOnTheNextWindowWithATenthOfItsMoves() {
        List<long[][]> windows = windows("deepseek-v2-lite-requests", 5);

        Replay replay = Replay.ofPolicy(Workloads.shape(windows.get(0), 8, 72), windows);

        assertThat(replay.balance()).isGreaterThan(0.8984);
        assertThat(replay.moves()).isLessThan(63_934 / 10);
    }

    /** The times of docs/benchmarks.md, with 0.5% to spare, and a tenth of vLLM's moves. */
    @ParameterizedTest
    @CsvSource({
        "LOW_LATENCY_DECODE, 539, 3192",
        "GATHERED_DECODE, 565, 3192",
        "NORMAL_PREFILL, 1374, 3204",
        "LOW_LATENCY_DECODE_MORE_SLOTS, 474, 4166"
    })
    void plansForTime(Deployment deployment, double microseconds, int moves) throws IOException {
        Deployment.Outcome outcome = deployment.ballast(deployment.workloads(windows("deepseek-v3", 1)));

        assertThat(outcome.mean()).isCloseTo(microseconds, withinPercentage(0.5));
        assertThat(outcome.laterMoves()).isLessThan(moves);
        String cell = String.format(Locale.ROOT, "| %,.0f (%,d) |", outcome.mean(), outcome.laterMoves());
        for (String page : List.of("README.md", "docs/benchmarks.md")) {
            assertThat(Files.readString(Path.of(page))).as(page).contains(cell);
        }
    }

    private static List<long[][]> windows(String trace, int steps) {
        return READ.computeIfAbsent(
                trace + steps, key -> Workloads.windows(RecordedData.path("expert-loads/" + trace + ".json"), steps));
    }
}

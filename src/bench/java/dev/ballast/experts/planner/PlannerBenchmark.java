package dev.ballast.experts.planner;

import dev.ballast.experts.planner.Peers.Outcome;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Warmup;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.VerboseMode;

/** Times the planner with JMH beside the peers' own, on 58 layers of 256 experts with 288 slots on 32 ranks. */
@State(Scope.Benchmark)
@BenchmarkMode(org.openjdk.jmh.annotations.Mode.AverageTime)
@OutputTimeUnit(TimeUnit.MILLISECONDS)
@Warmup(iterations = 2, time = 1)
@Measurement(iterations = 5, time = 1)
@Fork(
        value = 1,
        jvmArgsAppend = {"-Xmx512m", "-XX:+UseSerialGC"})
public class PlannerBenchmark {
    /** Enough for the re-plan to pass vLLM's balance. */
    static final int BUDGET = 1968;

    static final int WARM_UP_PLANS = 250;

    /** 0 is a fresh plan, and 1 the re-plan for the next window. */
    @Param("0")
    public int window;

    @Param("1")
    public int threads;

    private PlanRequest request;

    @Setup
    public void prepare() {
        request = request(window);
        // By count, because on a busy machine JMH's timed warm-up ends before the compiler is done.
        for (int run = 0; run < WARM_UP_PLANS; run++) {
            plan();
        }
    }

    @Benchmark
    public Plan plan() {
        return new Planner(threads).plan(request);
    }

    public static void main(String[] args) throws IOException, InterruptedException, RunnerException {
        List<long[][]> windows = windows();
        Shape shape = Workloads.shape(windows.get(0), 32, 288);
        System.out.println(
                Files.exists(Peers.recorded("deepseek-v3")) ? "Recorded DeepSeek-V3 loads" : "Generated loads");
        Map<String, Outcome> peers = Peers.run(List.of(new Peers.Task(shape, windows, Peers.ALL, 9)), args)
                .get(0);
        int cores = Runtime.getRuntime().availableProcessors();
        for (int window = 0; window < 2; window++) {
            System.out.printf(
                    "%n| %s | Balance | Moves | Wall ms | CPU ms | CPU against Ballast |%n",
                    window == 0 ? "Fresh" : "Re-plan");
            System.out.println("|---|---|---|---|---|---|");
            double ours = time("Ballast, 1 thread", window, 1, 0);
            for (Map.Entry<String, Outcome> peer : peers.entrySet()) {
                List<int[][]> placements = peer.getValue().placements();
                print(
                        peer.getKey(),
                        Placements.balance(windows.get(window), placements.get(window), shape.ranks()),
                        Placements.moves(placements.get(0), placements.get(window), shape.slotsPerRank()),
                        peer.getValue().wallMillis().get(window),
                        peer.getValue().cpuMillis().get(window),
                        ours);
            }
            time("Ballast, " + cores + " threads", window, cores, ours);
        }
    }

    private static double time(String name, int window, int threads, double base) throws RunnerException {
        RunResult result = new Runner(new OptionsBuilder()
                        .include(PlannerBenchmark.class.getName())
                        .param("window", String.valueOf(window))
                        .param("threads", String.valueOf(threads))
                        .addProfiler(CpuTime.class)
                        .shouldFailOnError(true)
                        .verbosity(VerboseMode.SILENT)
                        .build())
                .runSingle();
        double wall = result.getPrimaryResult().getStatistics().getPercentile(50);
        double cpu =
                result.getSecondaryResults().get(CpuTime.LABEL).getStatistics().getPercentile(50);
        Plan plan = new Planner(1).plan(request(window));
        print(name, plan.balance(), plan.moves(), wall, cpu, base > 0 ? base : cpu);
        return cpu;
    }

    private static void print(String name, double balance, int moves, double wall, double cpu, double base) {
        System.out.printf(
                Locale.ROOT,
                "| %s | %.4f | %,d | %,.1f | %,.1f | %.1f |%n",
                name,
                balance,
                moves,
                wall,
                cpu,
                cpu / base);
    }

    private static PlanRequest request(int window) {
        List<long[][]> windows = windows();
        Shape shape = Workloads.shape(windows.get(0), 32, 288);
        PlanRequest fresh = PlanRequest.of(shape, windows.get(0));
        return window == 0
                ? fresh
                : PlanRequest.of(shape, windows.get(1))
                        .withLive(new Planner(1).plan(fresh).placement())
                        .withMaxMoves(BUDGET);
    }

    /** The recording's prefill_in1024 and prefill_in4096, or generated loads when it is absent. */
    static List<long[][]> windows() {
        if (Files.exists(Peers.recorded("deepseek-v3"))) {
            List<long[][]> steps = Workloads.windows(Peers.recorded("deepseek-v3"), 1);
            return List.of(steps.get(1), steps.get(3));
        }
        Random random = new Random(1);
        long[][] loads = Workloads.skewed(random, 58, 256, 0.7);
        return List.of(loads, Workloads.disturbed(random, loads, 0.2));
    }
}

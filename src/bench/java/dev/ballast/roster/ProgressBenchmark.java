package dev.ballast.roster;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.testing.Api;
import dev.ballast.testing.BallastProcess;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/**
 * Compares the server's CPU time for heartbeats that carry progress with that for plain ones. Each member sends one in
 * five seconds, as a launcher does. Arguments: members (4096), measured rounds (4), warm-up rounds (2).
 */
public final class ProgressBenchmark {
    private static final long PERIOD_MILLIS = 5_000;
    private static final int PERIODS_IN_A_ROUND = 2;
    private static final int AT_ONCE = 64;
    private static final int SLOW_MEMBER = 7;

    private final BallastProcess ballast;
    private final Api api;
    private final int members;

    private ProgressBenchmark(BallastProcess ballast, int members) {
        this.ballast = ballast;
        this.api = ballast.api();
        this.members = members;
    }

    public static void main(String[] args) throws Exception {
        int members = args.length > 0 ? Integer.parseInt(args[0]) : 4096;
        int rounds = args.length > 1 ? Integer.parseInt(args[1]) : 4;
        int warmUps = args.length > 2 ? Integer.parseInt(args[2]) : 2;
        try (BallastProcess ballast =
                new BallastProcess(Files.createTempDirectory(Path.of("target"), "progress-benchmark"))) {
            ballast.environment("JAVA_OPTS", ("-Xmx1g " + System.getProperty("server.options", "")).strip())
                    .start();
            new ProgressBenchmark(ballast, members).run(rounds, warmUps);
        }
    }

    private void run(int rounds, int warmUps) throws Exception {
        api.put("/jobs/j/roster", Map.of("maxWorkers", members, "lease", "30m")).ok();
        try (Crowd crowd = new Crowd(ballast.port(), "j", members)) {
            crowd.go();
        }
        double plain = 0;
        double progress = 0;
        for (int round = 0; round < warmUps + rounds; round++) {
            double without = cpuSeconds(round, false);
            double with = cpuSeconds(round, true);
            System.out.printf(
                    Locale.ROOT,
                    "%s: plain %.2f s, with progress %.2f s%n",
                    round < warmUps ? "warm-up" : "round",
                    without,
                    with);
            plain += round < warmUps ? 0 : without;
            progress += round < warmUps ? 0 : with;
        }
        assertThat(api.get("/jobs/j/roster").ok().get("stragglers").toString())
                .as("the reports were looked at")
                .isEqualTo("[\"worker-" + SLOW_MEMBER + "\"]");
        System.out.printf(
                Locale.ROOT,
                "%d members: plain %.2f s, with progress %.2f s, ratio %.2f%n",
                members,
                plain,
                progress,
                progress / plain);
    }

    /** Up to the end of the last batch that the heartbeats cause. */
    private double cpuSeconds(int round, boolean withProgress) throws InterruptedException {
        Duration before = ballast.process().info().totalCpuDuration().orElseThrow();
        for (int period = 0; period < PERIODS_IN_A_ROUND; period++) {
            int step = 100 * (round * PERIODS_IN_A_ROUND + period);
            beat(member -> withProgress
                    ? Map.of("step", step, "busySeconds", step * (member == SLOW_MEMBER ? 0.5 : 0.02))
                    : Map.of());
        }
        Thread.sleep(PERIOD_MILLIS + 1_000);
        return ballast.process()
                        .info()
                        .totalCpuDuration()
                        .orElseThrow()
                        .minus(before)
                        .toMillis()
                / 1e3;
    }

    private void beat(IntFunction<Map<String, ?>> body) throws InterruptedException {
        long start = System.nanoTime();
        for (int first = 0; first < members; first += AT_ONCE) {
            List<CompletableFuture<Api.Reply>> replies = IntStream.range(first, Math.min(members, first + AT_ONCE))
                    .mapToObj(member -> api.sendAsync(
                            "POST", "/jobs/j/roster/members/worker-" + member + "/heartbeat", body.apply(member)))
                    .toList();
            replies.forEach(reply -> reply.join().ok());
            long elapsed = (System.nanoTime() - start) / 1_000_000;
            Thread.sleep(Math.max(0, PERIOD_MILLIS * (first + AT_ONCE) / members - elapsed));
        }
    }
}

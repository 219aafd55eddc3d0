package dev.ballast.roster;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.testing.BallastProcess;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;

/**
 * Times members that all register at once and wait for their roles, against Ballast and against a server that answers
 * the same requests with static bodies of the same size. Arguments: members (4096), measured rounds (5), warm-up rounds (3).
 */
public final class RosterBenchmark {
    private static final String JAVA_OPTIONS =
            ("-Xmx1g -XX:+ExitOnOutOfMemoryError " + System.getProperty("server.options", "")).strip();

    private record Timing(double seconds, double serverCpuSeconds, Crowd.Outcome outcome) {}

    private RosterBenchmark() {}

    public static void main(String[] args) throws Exception {
        int members = args.length > 0 ? Integer.parseInt(args[0]) : 4096;
        int rounds = args.length > 1 ? Integer.parseInt(args[1]) : 5;
        int warmUps = args.length > 2 ? Integer.parseInt(args[2]) : 3;
        Path folder = Files.createTempDirectory(Path.of("target"), "roster-benchmark");
        try (BallastProcess ballast = new BallastProcess(folder)) {
            ballast.environment("JAVA_OPTS", JAVA_OPTIONS).start();
            Timing cold = onBallast(ballast, "cold", members);
            System.out.printf(
                    Locale.ROOT,
                    "%d members, each with a role of %d bytes; the first round after the start took %.2f s%n",
                    members,
                    cold.outcome().roleBytes(),
                    cold.seconds());
            int port = BallastProcess.freePort();
            Process plain = StaticServer.start(JAVA_OPTIONS, port, cold.outcome(), folder.resolve("static.log"));
            try {
                List<Timing> ours = new ArrayList<>();
                List<Timing> theirs = new ArrayList<>();
                for (int round = 0; round < warmUps + rounds; round++) {
                    theirs.add(time(plain, port, "round" + round, members));
                    ours.add(onBallast(ballast, "round" + round, members));
                    print(
                            round < warmUps ? "warm-up" : "round",
                            ours.subList(round, round + 1),
                            theirs.subList(round, round + 1));
                }
                print("median", ours.subList(warmUps, ours.size()), theirs.subList(warmUps, theirs.size()));
            } finally {
                plain.destroyForcibly().waitFor();
            }
        }
    }

    private static Timing onBallast(BallastProcess ballast, String job, int members) throws Exception {
        ballast.api()
                .put("/jobs/" + job + "/roster", Map.of("maxWorkers", members, "lease", "10m"))
                .ok();
        Timing timing = time(ballast.process(), ballast.port(), job, members);
        assertThat(timing.outcome().ranks())
                .as("each rank once")
                .isEqualTo(IntStream.range(0, members).boxed().toList());
        ballast.api().delete("/jobs/" + job).ok();
        return timing;
    }

    private static Timing time(Process server, int port, String job, int members) throws Exception {
        try (Crowd crowd = new Crowd(port, job, members)) {
            Duration cpu = server.info().totalCpuDuration().orElseThrow();
            long start = System.nanoTime();
            Crowd.Outcome outcome = crowd.go();
            double seconds = (System.nanoTime() - start) / 1e9;
            return new Timing(
                    seconds,
                    server.info().totalCpuDuration().orElseThrow().minus(cpu).toMillis() / 1e3,
                    outcome);
        }
    }

    private static void print(String label, List<Timing> ours, List<Timing> theirs) {
        double wall = median(ours, Timing::seconds);
        double staticWall = median(theirs, Timing::seconds);
        double cpu = median(ours, Timing::serverCpuSeconds);
        double staticCpu = median(theirs, Timing::serverCpuSeconds);
        System.out.printf(
                Locale.ROOT,
                "%-8s Ballast %.2f s, static %.2f s, ratio %.2f; server CPU %.2f s and %.2f s, ratio %.2f%n",
                label,
                wall,
                staticWall,
                wall / staticWall,
                cpu,
                staticCpu,
                cpu / staticCpu);
    }

    private static double median(List<Timing> timings, ToDoubleFunction<Timing> figure) {
        return timings.stream().mapToDouble(figure).sorted().toArray()[timings.size() / 2];
    }
}

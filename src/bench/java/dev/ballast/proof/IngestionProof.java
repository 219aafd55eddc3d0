package dev.ballast.proof;

import dev.ballast.testing.BallastProcess;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.function.ToDoubleFunction;

/**
 * Durable ingestion against the same requests with no database: {@code proof.IngestionProof [ROUNDS [LAYERS
 * [SETTING...]]]}, where LAYERS is a list such as 1,58. On a busy machine, only the CPU times mean something.
 */
public final class IngestionProof {
    private static final int TURN_REPORTS = 12_000;
    private static final int WARM_UP_REPORTS = 15_000;
    private static final int WARM_UP_ROUNDS = 6;
    private static final double LEAST_RATIO = 0.75;

    private IngestionProof() {}

    public static void main(String[] args) throws Exception {
        int rounds = args.length > 0 ? Integer.parseInt(args[0]) : 7;
        String[] sizes = (args.length > 1 ? args[1] : "1,58").split(",", -1);
        Path folder = Files.createTempDirectory(Path.of("target"), "ingestion-proof");
        List<String> violations = new ArrayList<>();
        try (BallastProcess server =
                new BallastProcess(folder, Arrays.stream(args).skip(2).toArray(String[]::new))) {
            server.runMain(NoDatabase.class, "-Xmx1g").start();
            for (String layers : sizes) {
                try (Reporters reporters = new Reporters(server, Integer.parseInt(layers))) {
                    reporters.warmUp(false, WARM_UP_REPORTS);
                    reporters.warmUp(true, WARM_UP_REPORTS / 2);
                    compare(reporters, WARM_UP_ROUNDS);
                    List<Round> measured = compare(reporters, rounds);
                    print(layers, measured);
                    violations.addAll(reporters.miscount());
                    if (median(measured, Round::ratio) < LEAST_RATIO) {
                        violations.add(layers + " x 256 is below " + LEAST_RATIO + " of the rate with no database");
                    }
                }
            }
        }
        Verdict.exit(violations);
    }

    private record Round(Reporters.Turn bare, Reporters.Turn durable) {
        double ratio() {
            return durable.reportsPerSecond() / bare.reportsPerSecond();
        }
    }

    /** The two sides take turns. */
    private static List<Round> compare(Reporters reporters, int rounds) throws Exception {
        List<Round> measured = new ArrayList<>();
        for (int round = 0; round < rounds; round++) {
            measured.add(new Round(reporters.send(false, TURN_REPORTS), reporters.send(true, TURN_REPORTS)));
            System.err.println(measured.get(round));
        }
        return measured;
    }

    private static void print(String layers, List<Round> rounds) {
        DoubleSummaryStatistics ratios =
                rounds.stream().mapToDouble(Round::ratio).summaryStatistics();
        System.out.printf(
                "%s x 256: %.0f reports a second durable, %.0f with no database: ratio %.2f (%.2f to %.2f);"
                        + " the server's CPU for one report is %.0f against %.0f microseconds%n",
                layers,
                median(rounds, round -> round.durable().reportsPerSecond()),
                median(rounds, round -> round.bare().reportsPerSecond()),
                median(rounds, Round::ratio),
                ratios.getMin(),
                ratios.getMax(),
                median(rounds, round -> round.durable().cpuMicrosPerReport()),
                median(rounds, round -> round.bare().cpuMicrosPerReport()));
    }

    private static double median(List<Round> rounds, ToDoubleFunction<Round> figure) {
        return rounds.stream().mapToDouble(figure).sorted().toArray()[rounds.size() / 2];
    }
}

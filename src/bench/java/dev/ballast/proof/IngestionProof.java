package dev.ballast.proof;

import dev.ballast.testing.BallastProcess;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;

/** Durable ingestion against the same requests with no database: {@code proof.IngestionProof [ROUNDS [SETTING...]]}. */
public final class IngestionProof {
    private static final Duration TURN = Duration.ofSeconds(3);
    private static final Duration WARM_UP = Duration.ofSeconds(20);
    private static final int WARM_UP_ROUNDS = 3;

    private IngestionProof() {}

    public static void main(String[] args) throws Exception {
        int rounds = args.length > 0 ? Integer.parseInt(args[0]) : 7;
        Path folder = Files.createTempDirectory(Path.of("target"), "ingestion-proof");
        List<String> violations = new ArrayList<>();
        try (BallastProcess server =
                new BallastProcess(folder, Arrays.stream(args).skip(1).toArray(String[]::new))) {
            server.runMain(NoDatabase.class, "-Xmx1g").start();
            for (int layers : new int[] {1, 58}) {
                try (Reporters reporters = new Reporters(server, layers)) {
                    reporters.warmUp(false, WARM_UP);
                    reporters.warmUp(true, WARM_UP);
                    compare(reporters, WARM_UP_ROUNDS);
                    List<Round> measured = compare(reporters, rounds);
                    Round median = measured.get(rounds / 2);
                    System.out.printf(
                            "%d x 256: %.0f reports a second durable, %.0f with no database: ratio %.2f (%.2f to %.2f)%n",
                            layers,
                            median.durable(),
                            median.bare(),
                            median.ratio(),
                            measured.get(0).ratio(),
                            measured.get(rounds - 1).ratio());
                    violations.addAll(reporters.miscount());
                    if (median.ratio() < 0.5) {
                        violations.add(layers + " x 256 is below half the rate with no database");
                    }
                }
            }
        }
        Verdict.exit(violations);
    }

    private record Round(double bare, double durable) {
        double ratio() {
            return durable / bare;
        }
    }

    /** The two sides take turns. Sorted by ratio. */
    private static List<Round> compare(Reporters reporters, int rounds) throws Exception {
        List<Round> measured = new ArrayList<>();
        for (int round = 0; round < rounds; round++) {
            measured.add(new Round(reporters.send(false, TURN), reporters.send(true, TURN)));
            System.err.println(measured.get(round));
        }
        measured.sort(Comparator.comparingDouble(Round::ratio));
        return measured;
    }
}

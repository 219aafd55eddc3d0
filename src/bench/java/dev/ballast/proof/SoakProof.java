package dev.ballast.proof;

import dev.ballast.testing.BallastProcess;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.ToDoubleFunction;

/** Ingests at full rate, and watches the heap and the H2 file: {@code proof.SoakProof [MINUTES]}. */
public final class SoakProof {
    private static final double MEGABYTE = 1e6;
    private static final double LARGEST_FILE = 500;

    /** What the second half may exceed the first by, as a factor and in MB. Sizes swing with the disk's speed. */
    private static final double SWING = 1.25;

    private static final double SLACK = 8;

    private SoakProof() {}

    private record Minute(double heap, double file) {}

    public static void main(String[] args) throws Exception {
        int length = args.length > 0 ? Integer.parseInt(args[0]) : 10;
        Path folder = Files.createTempDirectory(Path.of("target"), "soak-proof");
        File store = folder.resolve("data/ballast.mv.db").toFile();
        AtomicLong peak = new AtomicLong();
        Executors.newSingleThreadScheduledExecutor()
                .scheduleAtFixedRate(
                        () -> peak.accumulateAndGet(store.length(), Math::max), 0, 100, TimeUnit.MILLISECONDS);
        List<Minute> minutes = new ArrayList<>();
        List<String> violations = new ArrayList<>();
        try (BallastProcess server = new BallastProcess(folder)
                        .environment("JAVA_OPTS", "-Xmx1g")
                        .start();
                Reporters small = new Reporters(server, 1);
                Reporters large = new Reporters(server, 58)) {
            small.warmUp(true, 10_000);
            while (minutes.size() < length) {
                double smallRate = small.send(true, Duration.ofSeconds(30)).reportsPerSecond();
                double largeRate = large.send(true, Duration.ofSeconds(30)).reportsPerSecond();
                Minute minute = new Minute(server.liveHeap() / MEGABYTE, peak.getAndSet(0) / MEGABYTE);
                minutes.add(minute);
                System.out.printf(
                        "minute %d: %.0f and %.0f reports a second, live heap %.0f MB, largest file %.0f MB%n",
                        minutes.size(), smallRate, largeRate, minute.heap(), minute.file());
            }
            violations.addAll(small.miscount());
            violations.addAll(large.miscount());
        } catch (Exception failure) {
            violations.add(failure.toString());
        }
        if (largest(minutes, Minute::file) >= LARGEST_FILE) {
            violations.add("the file reached 500 MB");
        }
        Map.<String, ToDoubleFunction<Minute>>of("heap", Minute::heap, "file", Minute::file)
                .forEach((name, size) -> {
                    int half = minutes.size() / 2;
                    if (largest(minutes.subList(half, minutes.size()), size)
                            > SWING * largest(minutes.subList(0, half), size) + SLACK) {
                        violations.add("the " + name + " was still growing");
                    }
                });
        Verdict.exit(violations);
    }

    private static double largest(List<Minute> minutes, ToDoubleFunction<Minute> size) {
        return minutes.stream().mapToDouble(size).max().orElse(0);
    }
}

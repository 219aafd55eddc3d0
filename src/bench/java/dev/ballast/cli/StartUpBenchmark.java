package dev.ballast.cli;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Random;

/** Times whole runs of {@code ballast plan}, from launch to exit, on generated loads of DeepSeek-V3's shape. */
public final class StartUpBenchmark {
    private static final int RUNS = 9;

    private StartUpBenchmark() {}

    public static void main(String[] args) throws IOException, InterruptedException {
        Path folder = Files.createTempDirectory(Path.of("target"), "start-up");
        String plan = "plan " + loads(folder, 1) + " --ranks 32 --slots 288 -o " + folder.resolve("plan.json");
        String replan = "plan " + loads(folder, 2) + " --ranks 32 --slots 288 --max-moves 2000 --from "
                + folder.resolve("plan.json");
        Map<String, String> commands = new LinkedHashMap<>();
        commands.put("fresh plan", "./ballast " + plan);
        commands.put("re-plan", "./ballast " + replan);
        commands.put("fresh plan, by java -jar", "java -jar target/ballast.jar " + plan);
        commands.put("an empty JVM", "java --version");

        // The first run unpacks the jar.
        seconds("./ballast " + plan);
        Map<String, double[]> times = new LinkedHashMap<>();
        for (int run = 0; run < RUNS; run++) {
            for (Map.Entry<String, String> command : commands.entrySet()) {
                times.computeIfAbsent(command.getKey(), unused -> new double[RUNS])[run] = seconds(command.getValue());
            }
        }
        times.forEach((name, seconds) -> {
            Arrays.sort(seconds);
            System.out.printf(Locale.ROOT, "%-26s median %.2f s, best %.2f s%n", name, seconds[RUNS / 2], seconds[0]);
        });
    }

    private static Path loads(Path folder, int seed) throws IOException {
        Random random = new Random(seed);
        long[][] loads = new long[58][256];
        for (long[] layer : loads) {
            Arrays.setAll(layer, unused -> Math.round(500_000 * Math.exp(0.7 * random.nextGaussian())));
        }
        return Files.writeString(folder.resolve("loads-" + seed + ".json"), Arrays.deepToString(loads));
    }

    private static double seconds(String command) throws IOException, InterruptedException {
        long start = System.nanoTime();
        int status = new ProcessBuilder(command.split(" "))
                .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start()
                .waitFor();
        if (status != 0) {
            throw new IllegalStateException(command + " exited with " + status);
        }
        return (System.nanoTime() - start) / 1e9;
    }
}

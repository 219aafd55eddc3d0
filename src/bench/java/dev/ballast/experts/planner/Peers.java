package dev.ballast.experts.planner;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import tools.jackson.core.type.TypeReference;
import tools.jackson.databind.json.JsonMapper;

/** Runs the peers' own planners, through src/bench/python/peer_planners.py. */
final class Peers {
    static final Path DATA = Path.of(System.getProperty("ballast.test.data", "../shared/data"));

    /**
     * Each peer plans each window in turn, from its own last placement, and each plan is timed so many times.
     *
     * @param steps each window's single steps, for the peers that can use them, or empty
     */
    record Task(Shape shape, List<long[][]> windows, List<List<long[][]>> steps, List<String> peers, int repeats) {
        Task(Shape shape, List<long[][]> windows, List<String> peers, int repeats) {
            this(shape, windows, List.of(), peers, repeats);
        }
    }

    /** One of each for every window. Times are medians. */
    record Outcome(List<int[][]> placements, List<Double> cpuMillis, List<Double> wallMillis) {}

    static final List<String> ALL = List.of("vLLM", "SGLang", "SGLang vec", "FlashLB", "DeepSeek");

    private Peers() {}

    /** For each task, the outcomes by peer. The options go to the script. */
    static List<Map<String, Outcome>> run(List<Task> tasks, String[] options) throws IOException, InterruptedException {
        List<String> command = new ArrayList<>();
        command.add(System.getenv().getOrDefault("PYTHON", "python3"));
        command.add("src/bench/python/peer_planners.py");
        command.addAll(List.of(options));
        JsonMapper json = new JsonMapper();
        Path input = Files.createTempFile("peer-tasks", ".json");
        try {
            json.writeValue(input, tasks);
            ProcessBuilder builder = new ProcessBuilder(command);
            builder.environment().put("OMP_NUM_THREADS", "1");
            Process process = builder.redirectInput(input.toFile())
                    .redirectError(ProcessBuilder.Redirect.INHERIT)
                    .start();
            byte[] output = process.getInputStream().readAllBytes();
            if (process.waitFor() != 0) {
                throw new IOException("the peers' planners failed; the cause is above");
            }
            return json.readValue(output, new TypeReference<>() {});
        } finally {
            Files.delete(input);
        }
    }

    static Path recorded(String trace) {
        return DATA.resolve("expert-loads").resolve(trace + ".json");
    }
}

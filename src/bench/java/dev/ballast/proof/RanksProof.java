package dev.ballast.proof;

import dev.ballast.platform.store.Documents;
import dev.ballast.testing.Api;
import dev.ballast.testing.BallastProcess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.IntStream;
import tools.jackson.databind.JsonNode;

/**
 * Takes simulated ranks through rearrangements of a 58 x 256 model: {@code proof.RanksProof [RANKS [SETTING...]]}.
 * With {@code BENCH_OPTS=-Dbaseline=CHECKOUT}, that checkout's server goes first, and the staging times are compared.
 */
public final class RanksProof {
    private static final String JOB = "/jobs/large/experts";
    private static final int LAYERS = 58;
    private static final int EXPERTS = 256;
    private static final int REARRANGEMENTS = 3;

    private RanksProof() {}

    public static void main(String[] args) throws Exception {
        int ranks = args.length > 0 ? Integer.parseInt(args[0]) : 1024;
        String[] settings = Arrays.stream(args).skip(1).toArray(String[]::new);
        List<String> violations = new ArrayList<>();
        String baseline = System.getProperty("baseline");
        double before = baseline == null ? 0 : stagingSeconds(Path.of(baseline), ranks, settings, violations);
        double seconds = stagingSeconds(Path.of("."), ranks, settings, violations);
        if (baseline != null) {
            System.out.printf("staging took %.2f of the baseline's time%n", seconds / before);
        }
        Verdict.exit(violations);
    }

    private static double stagingSeconds(Path checkout, int ranks, String[] settings, List<String> violations)
            throws Exception {
        double seconds = 0;
        try (BallastProcess server =
                new BallastProcess(Files.createTempDirectory(Path.of("target"), "ranks-proof"), settings)) {
            Api api = server.from(checkout)
                    .environment("JAVA_OPTS", "-Xmx1g")
                    .start()
                    .api();
            api.put(
                            JOB,
                            Map.of(
                                    "layers", LAYERS, "experts", EXPERTS, "ranks", ranks, "slots", ranks, "trigger",
                                    "MANUAL"))
                    .ok();
            for (int round = 0; round < REARRANGEMENTS; round++) {
                api.post(JOB + "/loads", Map.of("counts", Traffic.skewedLoads(LAYERS, EXPERTS)))
                        .ok();
                seconds += rearrange(server, ranks, violations);
            }
        }
        return seconds;
    }

    /** Returns the seconds that staging took. */
    private static double rearrange(BallastProcess server, int ranks, List<String> violations) throws Exception {
        Api api = server.api();
        ExecutorService threads = Executors.newFixedThreadPool(ranks, task -> {
            Thread thread = new Thread(task);
            thread.setDaemon(true);
            return thread;
        });
        LongAdder bytes = new LongAdder();
        List<Future<Long>> switchSteps = IntStream.range(0, ranks)
                .mapToObj(rank -> threads.submit(() -> obey(server.port(), rank, bytes)))
                .toList();
        server.awaitWaiters(ranks);
        Duration cpuBefore = server.cpuTime();
        String path = JOB + "/rearrangements/"
                + api.post(JOB + "/rearrangements", "{}").ok().get("id");
        Set<Long> steps = new HashSet<>();
        for (Future<Long> step : switchSteps) {
            steps.add(step.get());
        }
        threads.shutdown();
        JsonNode change = api.get(path).ok();
        Map<String, Instant> entered = new HashMap<>();
        change.get("transitions")
                .forEach(step -> entered.put(
                        step.get("state").asString(),
                        Instant.parse(step.get("at").asString())));
        if (!entered.containsKey("DONE") || !steps.equals(Set.of(ranks - 1L))) {
            violations.add("it ended " + change.get("state") + ", and ranks switched at steps " + steps);
            return 0;
        }
        double staging = Duration.between(entered.get("STAGING"), entered.get("SWITCHING"))
                        .toMillis()
                / 1e3;
        System.out.printf(
                "%d ranks, %s moves: planned in %.1f s, staged in %.1f s, switched in %.1f s; %d KB a rank; %.1f s of server CPU%n",
                ranks,
                change.get("moves"),
                change.get("planningMillis").asDouble() / 1e3,
                staging,
                Duration.between(entered.get("SWITCHING"), entered.get("DONE")).toMillis() / 1e3,
                bytes.sum() / ranks / 1000,
                server.cpuTime().minus(cpuBefore).toMillis() / 1e3);
        return staging;
    }

    /** Offers its own number as the step, and returns the step at which it is told to switch. */
    private static long obey(int port, int rank, LongAdder bytes) throws IOException {
        for (String phase : List.of("STAGED", "SWITCHED")) {
            String text = call(port, "GET", "/ranks/" + rank + "/instruction?wait=5m");
            bytes.add(text.length());
            // Reading the maps to route by would cost the ranks more than the server spends on them.
            Order order = Documents.read(text.substring(0, text.indexOf(",\"layers\"")) + "}", Order.class);
            if (!phase.startsWith(order.action())) {
                throw new IOException("rank " + rank + " was told " + order);
            }
            byte[] ack = Api.JSON.writeValueAsBytes(Map.of("rank", rank, "phase", phase, "step", rank));
            call(port, "POST", "/rearrangements/" + order.rearrangement() + "/acks", ack);
            if (order.atStep() != null) {
                return order.atStep();
            }
        }
        throw new IOException("rank " + rank + " was given no step");
    }

    /** On a new connection, as the server closes one that is idle for a minute. */
    private static String call(int port, String method, String path, byte[]... body) throws IOException {
        try (Wire wire = new Wire(port)) {
            return wire.send(method, JOB + path, body).receive();
        }
    }

    private record Order(Long rearrangement, String action, Long atStep) {}
}

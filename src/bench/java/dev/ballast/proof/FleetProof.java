package dev.ballast.proof;

import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.Shape;
import dev.ballast.testing.Api;
import dev.ballast.testing.BallastProcess;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Replicas of DeepSeek-V3's size all call at once, on a server with 1 GB: {@code proof.FleetProof [REPLICAS [SETTING...]]}. */
public final class FleetProof {
    private static final String JOB = "/jobs/fleet/experts";
    private static final Shape SHAPE = new Shape(58, 256, 32, 288, 4, 0);
    private static final int CYCLES = 10;

    /** A third of the time that the plug-ins wait for an answer. */
    private static final Duration DEADLINE = Duration.ofSeconds(10);

    private FleetProof() {}

    public static void main(String[] args) throws Exception {
        int replicas = args.length > 0 ? Integer.parseInt(args[0]) : 64;
        List<String> violations = new ArrayList<>();
        try (BallastProcess server = new BallastProcess(
                Files.createTempDirectory(Path.of("target"), "fleet-proof"),
                Arrays.stream(args).skip(1).toArray(String[]::new))) {
            Api api = server.environment("JAVA_OPTS", "-Xmx1g").start().api();
            api.put(
                            JOB,
                            Map.of(
                                    "layers",
                                    SHAPE.layers(),
                                    "experts",
                                    SHAPE.experts(),
                                    "ranks",
                                    SHAPE.ranks(),
                                    "slots",
                                    SHAPE.slots(),
                                    "nodes",
                                    SHAPE.nodes(),
                                    "delivery",
                                    "ENGINE"))
                    .ok();
            Object start = Placements.initial(SHAPE);
            Object[] held = Collections.nCopies(replicas, start).toArray();
            long[][] counts = Traffic.skewedLoads(SHAPE.layers(), SHAPE.experts());
            for (int cycle = 1; cycle <= CYCLES; cycle++) {
                callTogether(api, cycle, held, counts, violations);
            }
            if (Arrays.asList(held).contains(start)) {
                violations.add("a replica is still on its start-up layout after " + CYCLES + " cycles");
            }
        }
        Verdict.exit(violations);
    }

    private static void callTogether(Api api, int cycle, Object[] held, long[][] counts, List<String> violations) {
        List<String> bodies = Stream.of(held)
                .map(placement -> Api.JSON.writeValueAsString(Map.of("placement", placement, "counts", counts)))
                .toList();
        long start = System.nanoTime();
        List<CompletableFuture<Api.Reply>> calls = IntStream.range(0, held.length)
                .mapToObj(replica ->
                        api.sendAsync("PUT", JOB + "/replicas/r" + replica + "/cycles/" + cycle, bodies.get(replica)))
                .toList();
        calls.forEach(CompletableFuture::join);
        Duration slowest = Duration.ofNanos(System.nanoTime() - start);
        int moved = 0;
        for (int replica = 0; replica < held.length; replica++) {
            Api.Reply reply = calls.get(replica).join();
            if (reply.status() != 200) {
                violations.add("replica " + replica + " was refused: " + reply.text());
            } else if (reply.json().get("moves").asInt() > 0) {
                held[replica] = reply.json().get("placement");
                moved++;
            }
        }
        System.out.printf(
                "cycle %d: %d of %d replicas moved; the last answer came after %.1f s%n",
                cycle, moved, held.length, slowest.toMillis() / 1e3);
        if (slowest.compareTo(DEADLINE) > 0) {
            violations.add("cycle " + cycle + " took longer than " + DEADLINE);
        }
    }
}

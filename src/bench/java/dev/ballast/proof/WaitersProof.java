package dev.ballast.proof;

import dev.ballast.testing.Api;
import dev.ballast.testing.BallastProcess;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** Holds long polls in a 1 GB heap, probes health meanwhile, and releases them: {@code proof.WaitersProof [POLLS]}. */
public final class WaitersProof {
    private static final String JOB = "/jobs/waiting/experts";
    private static final int RANKS = 8;
    private static final Duration HOLD = Duration.ofSeconds(20);

    private WaitersProof() {}

    public static void main(String[] args) throws Exception {
        int polls = args.length > 0 ? Integer.parseInt(args[0]) : 10_000;
        Path folder = Files.createTempDirectory(Path.of("target"), "waiters-proof");
        List<String> violations = new ArrayList<>();
        try (BallastProcess server =
                new BallastProcess(folder).environment("JAVA_OPTS", "-Xmx1g").start()) {
            Api api = server.api();
            api.put(JOB, Map.of("layers", 2, "experts", 16, "ranks", RANKS, "slots", 24, "trigger", "MANUAL"))
                    .ok();
            api.post(JOB + "/loads", Map.of("counts", Traffic.skewedLoads(2, 16)))
                    .ok();
            long idle = server.liveHeap();
            List<Wire> wires = new ArrayList<>();
            for (int poll = 0; poll < polls; poll++) {
                wires.add(new Wire(server.port()).send("GET", JOB + "/ranks/" + poll % RANKS + "/instruction?wait=5m"));
            }
            server.awaitWaiters(polls);
            long held = server.liveHeap();
            System.out.printf(
                    "%d polls held in %d MB of live heap, %d KB each%n",
                    polls, held / 1_000_000, (held - idle) / polls / 1000);
            probeHealth(api);

            long start = System.nanoTime();
            api.post(JOB + "/rearrangements", "{}").ok();
            for (Wire wire : wires) {
                if (!wire.receive().contains("\"STAGE\"")) {
                    violations.add("a poll ended without its instruction");
                }
            }
            System.out.printf("all answered %.1f s after the trigger%n", (System.nanoTime() - start) / 1e9);
        }
        Verdict.exit(violations);
    }

    /** For longer than it takes every waiter to read again, and on a new connection each time, as a kubelet does. */
    private static void probeHealth(Api api) throws Exception {
        LongSummaryStatistics millis = new LongSummaryStatistics();
        for (long end = System.nanoTime() + HOLD.toNanos(); System.nanoTime() < end; Thread.sleep(100)) {
            for (String probe : List.of("liveness", "readiness")) {
                long start = System.nanoTime();
                java.net.URLConnection health = URI.create(api.base() + "/actuator/health/" + probe)
                        .toURL()
                        .openConnection();
                health.setRequestProperty("Connection", "close");
                health.setReadTimeout(5_000);
                health.getInputStream().close();
                millis.accept(TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - start));
            }
        }
        System.out.printf(
                "%d health probes answered, in %.0f ms on average and %d ms at worst%n",
                millis.getCount(), millis.getAverage(), millis.getMax());
    }
}

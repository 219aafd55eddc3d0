package dev.ballast.proof;

import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.Shape;
import dev.ballast.platform.Words;
import dev.ballast.testing.Api;
import dev.ballast.testing.BallastProcess;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/**
 * Replicas of DeepSeek-V3's size all call at once as the plug-ins do, with 64 steps each, on a server with 1 GB, while
 * another job's replica keeps losing a rank: {@code proof.FleetProof [REPLICAS [SETTING...]]}.
 */
public final class FleetProof {
    private static final Shape SHAPE = new Shape(58, 256, 32, 288, 4, 0);
    private static final int STEPS = 64;
    private static final int BATCH = 4096;
    private static final int PICKS = 8;
    private static final int WARM_UP_REPLICAS = 16;
    private static final int MOST_ROUNDS = 8;
    private static final double MOST_TIMES_REST = 3;

    /** How long the plug-ins hold serving for a plan around a dead rank. */
    private static final Duration DEAD_RANK_WAIT = Duration.ofSeconds(5);

    private static final Map<String, Object> DEPLOYMENT = Map.of(
            "hardware",
            "H100",
            "backend",
            "deepep_low_latency",
            "hidden",
            7168,
            "expertWidth",
            2048,
            "expertBytes",
            44_040_192,
            "picks",
            PICKS,
            "batch",
            BATCH,
            "dispatch",
            "HASH",
            "tables",
            "PER_RANK");

    private final BallastProcess server;
    private final Api api;
    private final long[][] counts = Traffic.skewedLoads(SHAPE.layers(), SHAPE.experts());
    private final byte[] steps = drawSteps();
    private final List<String> violations = new CopyOnWriteArrayList<>();

    /** What a replica holds. */
    private record Held(JsonNode placement, String tableId) {}

    /** One cycle of every replica. */
    private record Round(long changed, double seconds, double cpuSeconds) {}

    private FleetProof(BallastProcess server) {
        this.server = server;
        this.api = server.api();
    }

    public static void main(String[] args) throws Exception {
        FleetProof proof;
        try (BallastProcess server = new BallastProcess(
                Files.createTempDirectory(Path.of("target"), "fleet-proof"),
                Arrays.stream(args).skip(1).toArray(String[]::new))) {
            proof = new FleetProof(server.environment("JAVA_OPTS", "-Xmx1g").start());
            proof.run(args.length > 0 ? Integer.parseInt(args[0]) : 500);
        }
        Verdict.exit(proof.violations);
    }

    private void run(int replicas) {
        // The first placement would otherwise be charged with compiling the server.
        Held[] few = declare("warm-up", WARM_UP_REPLICAS);
        IntStream.of(1, 2).forEach(cycle -> round("warm-up", cycle, few));

        Held[] held = declare("fleet", replicas);
        AtomicBoolean placing = new AtomicBoolean(true);
        CompletableFuture<Duration> deadRank =
                CompletableFuture.supplyAsync(() -> loseRanks(placing), work -> new Thread(work).start());
        Round first = round("fleet", 1, held);
        placing.set(false);
        require(first.changed() == replicas, "only " + first.changed() + " replicas were placed at their first cycle");

        // The second round confirms the first one's moves, so it is not at rest.
        Round rest = round("fleet", 2, held);
        long lately = first.changed();
        for (int cycle = 3; cycle <= MOST_ROUNDS && lately + rest.changed() > 0; cycle++) {
            lately = rest.changed();
            rest = round("fleet", cycle, held);
        }
        double ratio = first.seconds() / rest.seconds();
        System.out.printf(
                "The first placement took %.2f times a round at rest (%.2f in the server's CPU time). A dead rank waited at most %.1f s%n",
                ratio, first.cpuSeconds() / rest.cpuSeconds(), deadRank.join().toMillis() / 1e3);
        require(rest.changed() == 0, "the fleet did not come to rest");
        require(
                ratio <= MOST_TIMES_REST,
                "the first placement took more than " + MOST_TIMES_REST + " times a round at rest");
        require(deadRank.join().compareTo(DEAD_RANK_WAIT) <= 0, "a dead rank waited longer than " + DEAD_RANK_WAIT);
    }

    private Held[] declare(String job, int replicas) {
        api.put(
                        "/jobs/" + job + "/experts",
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
        return Collections.nCopies(replicas, new Held(Api.JSON.valueToTree(Placements.initial(SHAPE)), "none"))
                .toArray(Held[]::new);
    }

    private Round round(String job, int cycle, Held[] held) {
        Map<Held, byte[]> bodies = Stream.of(held).distinct().collect(Collectors.toMap(each -> each, this::body));
        Duration cpu = server.cpuTime();
        long start = System.nanoTime();
        List<CompletableFuture<Api.Reply>> calls = new ArrayList<>();
        for (int replica = 0; replica < held.length; replica++) {
            calls.add(api.sendAsync(
                    "PUT",
                    "/jobs/%s/experts/replicas/r%d/cycles/%d".formatted(job, replica, cycle),
                    bodies.get(held[replica])));
        }
        calls.forEach(CompletableFuture::join);
        double seconds = (System.nanoTime() - start) / 1e9;
        double cpuSeconds = server.cpuTime().minus(cpu).toMillis() / 1e3;
        long changed = IntStream.range(0, held.length)
                .filter(replica -> follow(held, replica, calls.get(replica).join()))
                .count();
        System.out.printf(
                "%s, cycle %d: %d of %d replicas changed, in %.1f s and %.1f s of the server's CPU%n",
                job, cycle, changed, held.length, seconds, cpuSeconds);
        return new Round(changed, seconds, cpuSeconds);
    }

    private boolean follow(Held[] held, int replica, Api.Reply reply) {
        require(reply.status() == 200, "replica " + replica + " was refused: " + Words.excerpt(reply.text()));
        JsonNode answer = reply.json();
        if (answer.path("changedLayers").isEmpty()) {
            return false;
        }
        Held next = new Held(answer.get("placement"), answer.get("tableId").asString());
        held[replica] = replica > 0 && next.equals(held[replica - 1]) ? held[replica - 1] : next;
        return true;
    }

    private byte[] body(Held held) {
        return Api.JSON.writeValueAsBytes(Map.of(
                "placement",
                held.placement(),
                "tableId",
                held.tableId(),
                "counts",
                counts,
                "packedSteps",
                steps,
                "deployment",
                DEPLOYMENT,
                "routes",
                true,
                "changesOnly",
                true));
    }

    /** Returns the longest wait. Each cycle has other counts, so each needs a plan. */
    private Duration loseRanks(AtomicBoolean going) {
        Shape small = new Shape(2, 16, 8, 24, 1, 0);
        String job = "/jobs/small/experts";
        api.put(job, Map.of("layers", 2, "experts", 16, "ranks", 8, "slots", 24, "delivery", "ENGINE"))
                .ok();
        Duration longest = Duration.ZERO;
        for (int cycle = 1; going.get(); cycle++) {
            Map<String, Object> body = Map.of(
                    "placement",
                    Placements.initial(small),
                    "counts",
                    Traffic.skewedLoads(2, 16),
                    "deadRanks",
                    List.of(3));
            long start = System.nanoTime();
            Api.Reply reply = api.put(job + "/replicas/a/cycles/" + cycle + "?wait=3300ms", body);
            longest = Collections.max(List.of(longest, Duration.ofNanos(System.nanoTime() - start)));
            require(
                    reply.status() == 200 && reply.json().get("moves").asInt() > 0,
                    "a dead rank got no plan: " + Words.excerpt(reply.text()));
            Traffic.pause(1000);
        }
        return longest;
    }

    /** A .npy file of steps whose counts scatter about the shares of the whole, as independent picks would. */
    private byte[] drawSteps() {
        byte[] header = "{'descr': '<u2', 'fortran_order': False, 'shape': (%d, %d, %d)}\n"
                .formatted(STEPS, SHAPE.layers(), SHAPE.experts())
                .getBytes(StandardCharsets.US_ASCII);
        ByteBuffer file = ByteBuffer.allocate(
                        10 + header.length + Short.BYTES * STEPS * SHAPE.layers() * SHAPE.experts())
                .order(ByteOrder.LITTLE_ENDIAN)
                .put(new byte[] {(byte) 0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, (byte) header.length, 0})
                .put(header);
        Random random = new Random(1);
        for (int step = 0; step < STEPS; step++) {
            for (long[] row : counts) {
                double scale = (double) BATCH * PICKS / LongStream.of(row).sum();
                LongStream.of(row)
                        .forEach(count -> file.putShort((short)
                                Math.max(0, Math.round(random.nextGaussian(count * scale, Math.sqrt(count * scale))))));
            }
        }
        return file.array();
    }

    private void require(boolean holds, String otherwise) {
        if (!holds) {
            violations.add(otherwise);
        }
    }
}

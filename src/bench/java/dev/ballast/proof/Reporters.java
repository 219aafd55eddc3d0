package dev.ballast.proof;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ballast.testing.Api;
import dev.ballast.testing.BallastProcess;
import java.io.IOException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** 256 ranks, each of which sends numbered load reports on a connection of its own, as fast as they are answered. */
final class Reporters implements AutoCloseable {
    private static final int RANKS = 256;
    private static final int EXPERTS = 256;

    private final BallastProcess server;
    private final Api api;
    private final String job;
    private final byte[] counts;
    private final long[] sequences = new long[RANKS];
    private final ExecutorService threads = Executors.newFixedThreadPool(RANKS);

    Reporters(BallastProcess server, int layers) {
        this.server = server;
        api = server.api();
        job = "/jobs/layers-" + layers + "/experts";
        api.put(
                        job,
                        Map.of(
                                "layers", layers, "experts", EXPERTS, "ranks", RANKS, "slots", 2 * RANKS, "trigger",
                                "MANUAL"))
                .ok();
        Random random = new Random(1);
        counts = Api.JSON.writeValueAsBytes(
                Stream.generate(() -> random.ints(EXPERTS, 0, 2000).toArray())
                        .limit(layers)
                        .toList());
    }

    /** What one turn of sending achieved. The CPU time is the whole server's. */
    record Turn(double reportsPerSecond, double cpuMicrosPerReport) {}

    /** One rank alone, which leaves the JIT compiler a core. Under all of them it would take minutes to catch up. */
    void warmUp(boolean durable, int reports) throws IOException {
        try (Wire wire = new Wire(server.port())) {
            for (int sent = 0; sent < reports; sent++) {
                report(wire, 0, durable);
            }
        }
    }

    Turn send(boolean durable, Duration time) throws InterruptedException, ExecutionException {
        long end = System.nanoTime() + time.toNanos();
        return send(durable, () -> System.nanoTime() < end);
    }

    Turn send(boolean durable, int reports) throws InterruptedException, ExecutionException {
        AtomicInteger left = new AtomicInteger(reports);
        return send(durable, () -> left.getAndDecrement() > 0);
    }

    /** Each turn has new connections, as the server closes those that stay idle. */
    private Turn send(boolean durable, BooleanSupplier more) throws InterruptedException, ExecutionException {
        Duration cpuBefore = server.cpuTime();
        long start = System.nanoTime();
        List<Callable<Long>> ranks = IntStream.range(0, RANKS)
                .<Callable<Long>>mapToObj(rank -> () -> sendWhile(more, rank, durable))
                .toList();
        long sent = 0;
        for (Future<Long> rank : threads.invokeAll(ranks)) {
            sent += rank.get();
        }
        return new Turn(
                sent * 1e9 / (System.nanoTime() - start),
                server.cpuTime().minus(cpuBefore).toNanos() / 1e3 / sent);
    }

    private long sendWhile(BooleanSupplier more, int rank, boolean durable) throws IOException {
        long sent = 0;
        try (Wire wire = new Wire(server.port())) {
            for (; more.getAsBoolean(); sent++) {
                report(wire, rank, durable);
            }
        }
        return sent;
    }

    private void report(Wire wire, int rank, boolean durable) throws IOException {
        long sequence = durable ? sequences[rank]++ : sequences[rank];
        byte[] head = ("{\"rank\":" + rank + ",\"sequence\":" + sequence + ",\"counts\":").getBytes(UTF_8);
        wire.send("POST", job + "/loads" + (durable ? "" : NoDatabase.SUFFIX), head, counts, new byte[] {'}'})
                .receive();
    }

    /** Empty when the window holds exactly the durable reports that were sent. */
    List<String> miscount() {
        long sent = Arrays.stream(sequences).sum();
        long counted = api.get(job + "/loads").ok().at("/window/reports").asLong();
        return sent == counted ? List.of() : List.of("%d reports were sent and %d counted".formatted(sent, counted));
    }

    @Override
    public void close() {
        threads.shutdownNow();
    }
}

package dev.ballast.proof;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.ballast.testing.Api;
import dev.ballast.testing.BallastProcess;
import dev.ballast.testing.PostgresProcess;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.HttpURLConnection;
import java.net.InetAddress;
import java.net.Socket;
import java.net.URI;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import java.util.zip.GZIPOutputStream;

/**
 * Runs a healthy job beside a locked one, stalled uploads and the largest plans, in a 1 GB heap. Then it sends the
 * largest bodies all at once: {@code proof.IsolationProof [SECONDS]}.
 */
public final class IsolationProof {
    private static final int MOST_SLOWDOWN = 5;
    private static final int LOCKED_RANKS = 1024;
    private static final int STALLED_SENDERS = 300;
    private static final String HEALTHY = "/jobs/healthy/experts";
    private static final String LOCKED = "/jobs/locked/experts";
    private static final String LARGEST = "/jobs/largest/experts";

    private final BallastProcess server;
    private final Api api;
    private final Duration phase;
    private final byte[] report = Api.JSON.writeValueAsBytes(Map.of("counts", Traffic.skewedLoads(58, 256)));
    private final List<String> violations = new CopyOnWriteArrayList<>();
    private final Map<String, Integer> replies = new ConcurrentSkipListMap<>();
    private volatile boolean troubled;

    private IsolationProof(BallastProcess server, Duration phase) {
        this.server = server;
        this.api = server.api();
        this.phase = phase;
    }

    public static void main(String[] args) throws Exception {
        Path folder = Files.createTempDirectory(Path.of("target"), "isolation-proof");
        IsolationProof proof;
        try (PostgresProcess postgres = new PostgresProcess(folder).start();
                BallastProcess server = new BallastProcess(folder, "--spring.datasource.url=" + postgres.url())
                        .environment("JAVA_OPTS", "-Xmx1g -XX:+UseG1GC -XX:+ExitOnOutOfMemoryError")
                        .start()) {
            proof = new IsolationProof(server, Duration.ofSeconds(args.length > 0 ? Long.parseLong(args[0]) : 45));
            proof.run(postgres.url());
        }
        proof.replies.forEach((what, count) -> System.out.printf("%6d  %s%n", count, what));
        Verdict.exit(proof.violations);
    }

    private void run(String database) throws Exception {
        for (String job : List.of(HEALTHY, LOCKED)) {
            api.put(job, Map.of("layers", 58, "experts", 256, "ranks", 32, "slots", 288, "trigger", "MANUAL"))
                    .ok();
        }
        api.put(LARGEST, Map.of("layers", 64, "experts", 8192, "ranks", 2048, "slots", 16_384, "trigger", "MANUAL"))
                .ok();
        Object largest = Traffic.skewedLoads(64, 8192);
        api.post(LARGEST + "/loads", Map.of("counts", largest)).ok();
        IntStream.range(0, 1000)
                .forEach(warmUp -> api.post(HEALTHY + "/loads", report).ok());
        double idle = healthyP99("idle");

        troubled = true;
        byte[] file = Api.JSON.writeValueAsBytes(largest);
        List<Thread> troubles = List.of(
                repeat(this::probe),
                repeat(this::stallUploads),
                repeat(() -> count("largest plan", api.post("/plans?ranks=2048&slots=16384", file))),
                repeat(() -> count("largest dry run", api.post(LARGEST + "/rearrangements", "{\"dryRun\": true}"))));
        double beside = besideALockedJob(database);
        sendTheLargestBodies();
        troubled = false;
        for (Thread trouble : troubles) {
            trouble.join();
        }

        System.out.printf("the healthy job's p99 is %.1f times its idle p99%n", beside / idle);
        if (beside > MOST_SLOWDOWN * idle) {
            violations.add("the healthy job was slowed over " + MOST_SLOWDOWN + " times");
        }
        for (String needed : List.of("locked report 429", "largest plan 200", "largest dry run 200")) {
            if (!replies.containsKey(needed)) {
                violations.add("the run proves nothing without a " + needed);
            }
        }
    }

    /** Holds the job's lock as a frozen replica would, while all its ranks report. */
    private double besideALockedJob(String database) throws Exception {
        List<CompletableFuture<Api.Reply>> reports = new ArrayList<>();
        double p99;
        try (Connection frozen = DriverManager.getConnection(database)) {
            frozen.setAutoCommit(false);
            frozen.createStatement().execute("select 1 from job_feature where job = 'locked' for update");
            for (int rank = 0; rank < LOCKED_RANKS; rank++) {
                reports.add(api.sendAsync("POST", LOCKED + "/loads", report));
            }
            p99 = healthyP99("beside the troubles");
        }
        reports.forEach(reply -> count("locked report", reply.join()));
        return p99;
    }

    private void sendTheLargestBodies() throws IOException {
        byte[] plain = npy(500, false);
        byte[] packed = npy(2200, true);
        Api files = api.with("Content-Type", "application/octet-stream");
        IntStream.range(0, 8)
                .mapToObj(each -> files.sendAsync("POST", HEALTHY + "/loads/files", each % 4 == 0 ? packed : plain))
                .toList()
                .forEach(reply -> count("largest file", reply.join()));
    }

    /** In milliseconds, over durable reports that are sent 20 ms apart. */
    private double healthyP99(String when) throws IOException, InterruptedException {
        List<Long> nanos = new ArrayList<>();
        try (Wire wire = new Wire(server.port())) {
            for (long end = System.nanoTime() + phase.toNanos(); System.nanoTime() < end; Thread.sleep(20)) {
                long start = System.nanoTime();
                wire.send("POST", HEALTHY + "/loads", report).receive();
                nanos.add(System.nanoTime() - start);
            }
        }
        nanos.sort(null);
        double p99 = nanos.get(nanos.size() * 99 / 100) / 1e6;
        System.out.printf(
                "%s: %d reports, median %.1f ms, p99 %.1f ms%n",
                when, nanos.size(), nanos.get(nanos.size() / 2) / 1e6, p99);
        return p99;
    }

    /** On a new connection each time, with the chart's timeouts and Prometheus's. */
    private Object probe() throws IOException, InterruptedException {
        for (String path : List.of("health/liveness", "health/readiness", "prometheus")) {
            HttpURLConnection call = (HttpURLConnection)
                    URI.create(api.base() + "/actuator/" + path).toURL().openConnection();
            call.setRequestProperty("Connection", "close");
            call.setReadTimeout(path.equals("prometheus") ? 10_000 : 5_000);
            count(path, call.getResponseCode());
            call.disconnect();
        }
        Thread.sleep(1000);
        return this;
    }

    /** Of the healthy job itself, and some of them as large as may be. */
    private Object stallUploads() throws IOException, InterruptedException {
        List<Socket> senders = new ArrayList<>();
        for (int sender = 0; sender < STALLED_SENDERS; sender++) {
            senders.add(new Socket(InetAddress.getLoopbackAddress(), server.port()));
            senders.get(sender)
                    .getOutputStream()
                    .write(("POST /api/v1%s/loads HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"
                                    + "Content-Length: %d\r\n\r\n{\"counts\":[[1,")
                            .formatted(HEALTHY, sender == 0 ? 60_000_000 : 70_000)
                            .getBytes(US_ASCII));
        }
        Thread.sleep(25_000);
        for (Socket sender : senders) {
            sender.close();
        }
        return this;
    }

    private Thread repeat(Callable<?> trouble) {
        Thread thread = new Thread(() -> {
            try {
                while (troubled) {
                    trouble.call();
                }
            } catch (Exception unanswered) {
                violations.add("a call got no answer: " + unanswered);
            }
        });
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    private Object count(String what, Api.Reply reply) {
        count(what, reply.status());
        return reply;
    }

    private void count(String what, int status) {
        replies.merge(what + " " + (status < 300 ? 200 : status), 1, Integer::sum);
        if (status >= 300 && status != 429) {
            violations.add(what + " got " + status);
        }
    }

    /** Steps of 58 x 256 counts in 64 bits: 500 come near the limit on a body, and 2,200 near that on a file. */
    private static byte[] npy(int steps, boolean gzip) throws IOException {
        String header = "{'descr': '<i8', 'fortran_order': False, 'shape': (%d, 58, 256), }".formatted(steps);
        ByteBuffer step = ByteBuffer.allocate(58 * 256 * Long.BYTES).order(ByteOrder.LITTLE_ENDIAN);
        while (step.hasRemaining()) {
            step.putLong(1);
        }
        ByteArrayOutputStream file = new ByteArrayOutputStream();
        try (OutputStream out = gzip ? new GZIPOutputStream(file) : file) {
            out.write(new byte[] {(byte) 0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, 118, 0});
            out.write("%-117s\n".formatted(header).getBytes(US_ASCII));
            for (int written = 0; written < steps; written++) {
                out.write(step.array());
            }
        }
        return file.toByteArray();
    }
}

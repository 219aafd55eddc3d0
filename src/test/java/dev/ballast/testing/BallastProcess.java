package dev.ballast.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;

/** The packaged server in a process of its own, for integration tests and benchmarks. */
public final class BallastProcess implements AutoCloseable {
    public static final String QUICK_START = "@src/test/jvm.options";
    public static final String SERVER_FLAGS = "@src/main/jvm.options";

    private static final int FIRST_PORT = 20_000;
    private static final int PORTS = 12_000;
    private static final AtomicInteger NEXT_PORT = new AtomicInteger(new Random().nextInt(PORTS));
    private static final Duration START_LIMIT = Duration.ofMinutes(5);

    private final ProcessBuilder builder;
    private final Path log;
    private final int port = freePort();
    private Process process;

    /** Keeps its store and log in {@code folder}. Call {@link #start()} next. */
    public BallastProcess(Path folder, String... settings) {
        List<String> command = new ArrayList<>(List.of("./ballast", "serve", "--server.port=" + port));
        command.addAll(List.of(settings));
        log = folder.resolve("server-" + port + ".log");
        builder = new ProcessBuilder(command)
                .redirectErrorStream(true)
                .redirectOutput(ProcessBuilder.Redirect.appendTo(log.toFile()));
        // As variables, so that a flag overrides them.
        environment("BALLAST_DATADIR", folder.resolve("data").toString());
        environment("BALLAST_PADDLE_PORT", "0");
        environment("JAVA_OPTS", QUICK_START);
    }

    /** The output of a server that must fail to start with these settings. */
    public static String refusedStart(String... settings) {
        List<String> command = new ArrayList<>(List.of("./ballast", "serve"));
        command.addAll(List.of(settings));
        return Tool.start(Map.of("JAVA_OPTS", QUICK_START), command).fails();
    }

    /** JAVA_OPTS favours a quick start, so a benchmark sets its own. */
    public BallastProcess environment(String name, String value) {
        builder.environment().put(name, value);
        return this;
    }

    /** Runs the server of another checkout, such as an earlier release. */
    public BallastProcess from(Path checkout) {
        builder.command().set(0, checkout.resolve("ballast").toString());
        return this;
    }

    /** Runs a main class of this class path with the same settings, in place of the packaged server. */
    public BallastProcess runMain(Class<?> main, String javaOption) {
        List<String> command = builder.command();
        command.subList(0, 2).clear();
        String classPath = System.getProperty("java.class.path");
        command.addAll(0, List.of(jdkTool("java"), SERVER_FLAGS, javaOption, "-cp", classPath, main.getName()));
        return this;
    }

    /** Starts it without waiting, for a server that is not expected to answer plain HTTP. */
    public BallastProcess launch() throws IOException {
        process = builder.start();
        return this;
    }

    /** Starts it, again on the same port and store after a {@link #kill()}, and returns once it is healthy. */
    public BallastProcess start() throws IOException {
        return launch().awaitHealth();
    }

    public BallastProcess awaitHealth() {
        org.awaitility.Awaitility.await()
                .atMost(START_LIMIT)
                .failFast(() -> assertThat(process.isAlive())
                        .as(() -> "the server stopped: " + log())
                        .isTrue())
                .ignoreException(UncheckedIOException.class)
                .until(() -> api().get("//actuator/health").status() == 200);
        return this;
    }

    /** kill -9. */
    public void kill() {
        if (process != null) {
            process.destroyForcibly().onExit().join();
        }
    }

    /** SIGTERM, as Kubernetes sends. Returns once it has ended. */
    public void stop() {
        process.destroy();
        process.onExit().orTimeout(START_LIMIT.toSeconds(), TimeUnit.SECONDS).join();
    }

    /** Returns once it holds that many long polls. */
    public void awaitWaiters(int count) {
        org.awaitility.Awaitility.await(count + " waiters")
                .atMost(START_LIMIT)
                .pollInterval(Duration.ofMillis(500))
                .until(() -> api().get("//actuator/prometheus").text().contains("\nballast_waiters " + count + ".0\n"));
    }

    /** The bytes that are left after a full collection. */
    public long liveHeap() {
        String histogram = Tool.run(jdkTool("jcmd"), String.valueOf(process.pid()), "GC.class_histogram")
                .strip();
        return Long.parseLong(histogram.substring(histogram.lastIndexOf(' ') + 1));
    }

    /** Whether it holds the connection that has this local port. Linux only. */
    public boolean callsFrom(int localPort) {
        Path own = Path.of("/proc", String.valueOf(process.pid()));
        try (Stream<Path> descriptors = Files.list(own.resolve("fd"))) {
            List<String> table = new ArrayList<>();
            for (Path family : List.of(own.resolve("net/tcp"), own.resolve("net/tcp6"))) {
                table.addAll(Files.exists(family) ? Files.readAllLines(family) : List.of());
            }
            List<String> sockets = table.stream()
                    .map(line -> line.strip().split("\\s+"))
                    .filter(columns -> columns[1].endsWith(":%04X".formatted(localPort)))
                    .map(columns -> "socket:[" + columns[9] + "]")
                    .toList();
            return descriptors.map(BallastProcess::targetOf).anyMatch(sockets::contains);
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    private static String targetOf(Path descriptor) {
        try {
            return Files.readSymbolicLink(descriptor).toString();
        } catch (IOException closedSince) {
            return "";
        }
    }

    public Duration cpuTime() {
        return process.info().totalCpuDuration().orElseThrow();
    }

    private static String jdkTool(String name) {
        return Path.of(System.getProperty("java.home"), "bin", name).toString();
    }

    public Api api() {
        return new Api(port);
    }

    public int port() {
        return port;
    }

    public Process process() {
        return process;
    }

    public String log() {
        try {
            return Files.readString(log);
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    @Override
    public void close() {
        kill();
    }

    /** Below the range that the system gives to outgoing connections, one of which could take it while its server is down. */
    public static int freePort() {
        for (int tries = 0; tries < PORTS; tries++) {
            int port = FIRST_PORT + NEXT_PORT.getAndIncrement() % PORTS;
            try (ServerSocket probe = new ServerSocket(port, 1, InetAddress.getLoopbackAddress())) {
                return probe.getLocalPort();
            } catch (IOException taken) {
                continue;
            }
        }
        throw new IllegalStateException("no port is free from " + FIRST_PORT + " on");
    }
}

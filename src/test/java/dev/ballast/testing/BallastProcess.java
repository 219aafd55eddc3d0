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

/** The packaged server in a process of its own, for integration tests and benchmarks. */
public final class BallastProcess implements AutoCloseable {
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
        environment("JAVA_OPTS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC");
    }

    /** JAVA_OPTS favours a quick start, so a benchmark sets its own. */
    public BallastProcess environment(String name, String value) {
        builder.environment().put(name, value);
        return this;
    }

    /** Starts it without waiting, for a server that is not expected to answer plain HTTP. */
    public BallastProcess launch() throws IOException {
        process = builder.start();
        return this;
    }

    /** Starts it, again on the same port and store after a {@link #kill()}, and returns once it is healthy. */
    public BallastProcess start() throws IOException {
        launch();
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

    public static int freePort() {
        try (ServerSocket probe = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            return probe.getLocalPort();
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }
}

package dev.ballast.testing;

import io.zonky.test.db.postgres.embedded.EmbeddedPostgres;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.springframework.boot.logging.LogLevel;
import org.springframework.boot.logging.LoggingSystem;

/** A real PostgreSQL that a test can kill, freeze and start again. Its commits are durable, unlike the library's default. */
public final class PostgresProcess implements AutoCloseable {
    private final Path folder;
    private final int port = BallastProcess.freePort();
    private EmbeddedPostgres server;
    private ProcessHandle postmaster;

    public PostgresProcess(Path parent) {
        folder = parent.resolve("postgres").toAbsolutePath();
    }

    /** Starts it, again on the same port and data after a {@link #kill()}. */
    public PostgresProcess start() throws IOException {
        // After each kill the library would log a stack trace, for finding no server to stop.
        LoggingSystem.get(getClass().getClassLoader()).setLogLevel("io.zonky", LogLevel.OFF);
        server = EmbeddedPostgres.builder()
                .setDataDirectory(folder)
                .setCleanDataDirectory(false)
                .setPort(port)
                .setServerConfig("fsync", "on")
                .setServerConfig("synchronous_commit", "on")
                .setServerConfig("listen_addresses", "127.0.0.1")
                .setServerConfig("unix_socket_directories", "''")
                .setErrorRedirector(ProcessBuilder.Redirect.DISCARD)
                .setOutputRedirector(ProcessBuilder.Redirect.DISCARD)
                .setPGStartupWait(Duration.ofMinutes(3))
                .start();
        postmaster = ProcessHandle.of(
                        Long.parseLong(Files.readAllLines(pidFile()).get(0)))
                .orElseThrow();
        return this;
    }

    public String url() {
        return "jdbc:postgresql://127.0.0.1:" + port + "/postgres?user=postgres";
    }

    /** kill -9, for all its processes. */
    public void kill() throws IOException {
        freeze();
        List<ProcessHandle> all = processes();
        all.forEach(ProcessHandle::destroyForcibly);
        // A process that is dead but not yet reaped has no command.
        org.awaitility.Awaitility.await()
                .atMost(Duration.ofMinutes(1))
                .until(() -> all.stream()
                        .allMatch(process -> process.info().command().isEmpty()));
        Files.delete(pidFile());
        // Frees the library's lock on the folder.
        server.close();
        server = null;
    }

    /** Its connections stay open, and nothing answers on them. */
    public void freeze() {
        signal("STOP", List.of(postmaster));
        signal("STOP", processes());
    }

    public void thaw() {
        signal("CONT", processes());
    }

    @Override
    public void close() throws IOException {
        if (server != null) {
            thaw();
            server.close();
        }
    }

    private List<ProcessHandle> processes() {
        return Stream.concat(postmaster.descendants(), Stream.of(postmaster)).toList();
    }

    /** The status is not checked, as a backend may have ended meanwhile. */
    private static void signal(String name, List<ProcessHandle> processes) {
        List<String> command = new ArrayList<>(List.of("sh", "-c", "kill -" + name + " \"$@\"; true", "kill"));
        processes.forEach(process -> command.add(String.valueOf(process.pid())));
        Tool.start(Map.of(), command).succeeds();
    }

    private Path pidFile() {
        return folder.resolve("postmaster.pid");
    }
}

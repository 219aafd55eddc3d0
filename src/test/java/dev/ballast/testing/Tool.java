package dev.ballast.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;

/** Another program, run by an integration test. Closing it ends it. */
public final class Tool implements AutoCloseable {
    private static final Duration LIMIT = Duration.ofMinutes(10);

    private final String name;
    private final Path log;
    private final Process process;

    private Tool(Map<String, String> environment, List<String> command) throws IOException {
        name = String.join(" ", command);
        log = Files.createTempFile(Path.of("target"), "tool", ".log");
        ProcessBuilder builder =
                new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(log.toFile());
        builder.environment().putAll(environment);
        process = builder.start();
    }

    public static Tool start(Map<String, String> environment, List<String> command) {
        try {
            return new Tool(environment, command);
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    public static Tool start(String... command) {
        return start(Map.of(), List.of(command));
    }

    /** The output of a command that must succeed. */
    public static String run(String... command) {
        return start(command).succeeds();
    }

    /** Waits for its end, and returns its output. */
    public String succeeds() {
        assertThat(exitStatus()).as(this::toString).isZero();
        return output();
    }

    /** Waits for its end, and returns its output. */
    public String fails() {
        assertThat(exitStatus()).as(this::toString).isNotZero();
        return output();
    }

    /** Waits for its end, whether it succeeds or not. */
    public String outputAtEnd() {
        exitStatus();
        return output();
    }

    /** Waits for a condition that it should bring about. An exception counts as not yet. */
    public void await(Callable<Boolean> condition) {
        org.awaitility.Awaitility.await(name)
                .atMost(LIMIT)
                .pollInterval(Duration.ofMillis(250))
                .failFast(() -> assertThat(process.isAlive()).as(this::toString).isTrue())
                .ignoreExceptions()
                .until(condition);
    }

    public String output() {
        try {
            return new String(Files.readAllBytes(log), UTF_8);
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    @Override
    public void close() {
        process.descendants().forEach(ProcessHandle::destroyForcibly);
        process.destroyForcibly().onExit().join();
    }

    @Override
    public String toString() {
        return name + "\n" + output();
    }

    private int exitStatus() {
        process.onExit()
                .completeOnTimeout(process, LIMIT.toSeconds(), TimeUnit.SECONDS)
                .join();
        close();
        return process.exitValue();
    }
}

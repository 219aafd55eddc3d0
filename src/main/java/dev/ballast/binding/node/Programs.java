package dev.ballast.binding.node;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.ballast.platform.Durations;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;

/** Runs helper programs without a shell, in the C locale, and never waits for one for ever. */
public final class Programs {
    private static final int MOST_BYTES = 4 << 20;

    private final Duration limit;

    record Result(int status, String out, String err) {
        boolean ok() {
            return status == 0;
        }

        /** Tools print their errors to either stream. */
        String text() {
            return out.isBlank() ? err : out;
        }

        String complaint() {
            return err.strip().lines().findFirst().orElse("exit status " + status);
        }
    }

    public Programs(Duration limit) {
        this.limit = limit;
    }

    static boolean exists(String program) {
        return Stream.of(requireNonNullElse(System.getenv("PATH"), "").split(":"))
                .map(folder -> Path.of(folder, program))
                .anyMatch(file -> Files.isRegularFile(file) && Files.isExecutable(file));
    }

    /** A program that cannot be started gives status 127, as in a shell. */
    Result run(List<String> command) {
        ProcessBuilder builder = new ProcessBuilder(command).redirectInput(new File("/dev/null"));
        builder.environment().put("LC_ALL", "C");
        Process process;
        try {
            process = builder.start();
        } catch (IOException missing) {
            return new Result(127, "", "cannot run " + command.get(0) + "; is it installed and on PATH?");
        }
        CompletableFuture<String> out = drain(process.getInputStream());
        CompletableFuture<String> err = drain(process.getErrorStream());
        try {
            CompletableFuture.allOf(out, err, process.onExit()).get(limit.toMillis(), TimeUnit.MILLISECONDS);
            return new Result(process.exitValue(), out.join(), err.join());
        } catch (TimeoutException hung) {
            List<ProcessHandle> descendants = process.descendants().toList();
            process.toHandle().destroyForcibly();
            descendants.forEach(ProcessHandle::destroyForcibly);
            throw new NodeFailure("'%s' did not answer within %s; check the driver, or raise --timeout"
                    .formatted(String.join(" ", command), Durations.format(limit)));
        } catch (ExecutionException unreadable) {
            throw new NodeFailure("cannot read the output of " + command.get(0) + ": " + unreadable.getCause());
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
            throw new NodeFailure("interrupted while waiting for " + command.get(0));
        }
    }

    /** On a daemon thread of its own, because a tool that is stuck in its driver cannot be killed. */
    private static CompletableFuture<String> drain(InputStream stream) {
        return CompletableFuture.supplyAsync(
                () -> {
                    try (stream) {
                        return new String(stream.readNBytes(MOST_BYTES), UTF_8);
                    } catch (IOException failure) {
                        throw new UncheckedIOException(failure);
                    }
                },
                task -> {
                    Thread reader = new Thread(task, "program-output");
                    reader.setDaemon(true);
                    reader.start();
                });
    }
}

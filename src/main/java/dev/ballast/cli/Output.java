package dev.ballast.cli;

import dev.ballast.platform.Refusal;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.charset.StandardCharsets;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;

/** Where a command's result goes: a file or standard output for programs, and a table wherever a person is looking. */
final class Output {
    static final String TABLE = "table";

    private final PrintWriter out;
    private final PrintWriter err;
    private final @Nullable Path file;
    private final Terminals terminals;

    /** Which of the standard streams a person is watching. */
    record Terminals(boolean out, boolean err) {
        /** The launcher says, because Java 17 can only tell whether standard input and output are both terminals. */
        static Terminals detect() {
            String said = System.getProperty("ballast.terminals");
            boolean both = said == null && CommandLine.Help.Ansi.AUTO.enabled();
            return said == null ? new Terminals(both, both) : new Terminals(said.contains("1"), said.contains("2"));
        }
    }

    Output(CommandLine command, @Nullable Path file) {
        out = command.getOut();
        err = command.getErr();
        this.file = file;
        terminals = Terminals.detect();
        if (file != null && (Files.isDirectory(file) || !Files.isDirectory(folderOf(file)))) {
            throw Refusal.invalid(
                    "cannot write %s: %s",
                    file, Files.isDirectory(file) ? "it is a folder" : "its folder does not exist");
        }
    }

    /** Whether the table is the result itself, and not a summary beside it. */
    boolean wantsTable(@Nullable String format) {
        return format == null ? file == null && terminals.out() : format.equalsIgnoreCase(TABLE);
    }

    ProgressLine progress(String noun) {
        return new ProgressLine(err, terminals.err(), noun, System::nanoTime);
    }

    void table(Consumer<PrintWriter> table) throws IOException {
        StringWriter text = new StringWriter();
        table.accept(new PrintWriter(text));
        write(text.toString().getBytes(StandardCharsets.UTF_8));
    }

    /** Returns whether the summary was shown. */
    boolean result(byte[] content, Consumer<PrintWriter> summary) throws IOException {
        write(content);
        if (terminals.err()) {
            summary.accept(err);
            err.flush();
        }
        return terminals.err();
    }

    void note(String text) {
        err.println("ballast: " + text);
        err.flush();
    }

    private void write(byte[] content) throws IOException {
        if (file == null) {
            out.print(new String(content, StandardCharsets.UTF_8));
            if (out.checkError() || System.out.checkError()) {
                throw new IOException("cannot write to standard output");
            }
            return;
        }
        try {
            replace(file, content);
        } catch (FileSystemException failure) {
            throw new IOException(
                    "cannot write " + file + ": "
                            + Objects.requireNonNullElse(failure.getReason(), "permission denied"),
                    failure);
        }
    }

    /** In one step, so that an engine never reads half a file and a failure leaves the old one. */
    private static void replace(Path file, byte[] content) throws IOException {
        boolean exists = Files.exists(file);
        if (Files.isSymbolicLink(file) || (exists && !Files.isRegularFile(file)) || !Files.isWritable(folderOf(file))) {
            Files.write(file, content);
            return;
        }
        Path draft = file.resolveSibling(
                "." + file.getFileName() + "." + ProcessHandle.current().pid());
        try {
            if (exists) {
                // For its permissions.
                Files.copy(file, draft, StandardCopyOption.COPY_ATTRIBUTES);
            }
            Files.write(draft, content);
            Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
        } finally {
            Files.deleteIfExists(draft);
        }
    }

    private static Path folderOf(Path file) {
        return Objects.requireNonNullElse(file.toAbsolutePath().getParent(), file);
    }
}

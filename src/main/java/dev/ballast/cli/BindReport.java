package dev.ballast.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ballast.binding.node.Binding;
import dev.ballast.binding.node.Binding.Outcome;
import dev.ballast.platform.Refusal;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.Writer;
import java.nio.channels.Channels;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Collection;
import java.util.EnumSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.json.JsonMapper;

/** Tells the user, and the log file if there is one, what became of each process. */
final class BindReport implements AutoCloseable {
    private final PrintWriter out;
    private final PrintWriter err;
    private final PrintWriter log;
    private final boolean json;

    private final Set<String> notes = new LinkedHashSet<>();
    private final List<Binding> unprinted = new ArrayList<>();
    private final Set<Outcome> outcomes = EnumSet.noneOf(Outcome.class);

    record Document(List<Binding> bindings, List<String> notes) {}

    BindReport(PrintWriter out, PrintWriter err, boolean json, @Nullable Path logFile) {
        this.out = out;
        this.err = err;
        this.json = json;
        this.log = new PrintWriter(logFile == null ? Writer.nullWriter() : open(logFile));
    }

    /** Says each note once. */
    void note(Collection<String> texts) {
        for (String text : texts) {
            if (notes.add(text)) {
                err.println("ballast: " + text);
                err.flush();
                log(text);
            }
        }
    }

    void add(List<Binding> bindings) {
        for (Binding binding : bindings) {
            unprinted.removeIf(earlier -> Objects.equals(earlier.pid(), binding.pid()));
            unprinted.add(binding);
            outcomes.add(binding.outcome());
            log(JsonMapper.shared().writeValueAsString(binding));
        }
    }

    boolean saw(Outcome outcome) {
        return outcomes.contains(outcome);
    }

    /** Prints what was added since the last time, as a table or as one line of JSON. */
    void print() {
        if (json) {
            out.println(JsonMapper.shared().writeValueAsString(new Document(unprinted, List.copyOf(notes))));
        } else if (!unprinted.isEmpty()) {
            Table table = new Table("Pid", "Name", "Device", "Result", "CPUs", "Threads", "Memory", "Detail");
            for (Binding each : unprinted) {
                table.row(
                        each.pid(),
                        each.name(),
                        DeviceTables.commas(each.devices()),
                        DeviceTables.lowerCase(each.outcome()),
                        each.cpus(),
                        each.threads(),
                        each.memory(),
                        each.detail());
            }
            table.withoutEmptyColumns().print(out);
        }
        out.flush();
        unprinted.clear();
    }

    void log(String line) {
        log.println(Instant.now().truncatedTo(ChronoUnit.MILLIS) + " " + line);
        log.flush();
    }

    @Override
    public void close() {
        if (log.checkError()) {
            err.println("ballast: the log file could not be written in full");
        }
        log.close();
    }

    /** Binding often runs as root in a job's folder, so a link is not followed. */
    private static Writer open(Path file) {
        try {
            return Channels.newWriter(
                    Files.newByteChannel(
                            file,
                            Set.of(StandardOpenOption.CREATE, StandardOpenOption.APPEND, LinkOption.NOFOLLOW_LINKS),
                            PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-r-----"))),
                    UTF_8);
        } catch (IOException failure) {
            String why = Files.isSymbolicLink(file) ? "it is a symbolic link" : failure.toString();
            throw Refusal.invalid("cannot write the log file %s: %s", file, why);
        }
    }
}

package dev.ballast.cli;

import dev.ballast.platform.Refusal;
import java.io.Console;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import tools.jackson.databind.JsonNode;

/** The commands for a job as a whole. */
final class JobCommands {
    private JobCommands() {}

    @Command(name = "status", description = "Show how a job is doing, and who it waits for.")
    static final class Status extends JobCommand {
        @Option(names = "--check", description = "Exit with status 3 if the job needs attention or has failed.")
        private boolean check;

        @Override
        public Integer call() throws IOException {
            JsonNode status = showStatus();
            boolean trouble = status.get("attention").asBoolean()
                    || "FAILED".equals(status.get("outcome").asString(""));
            return check && trouble ? TROUBLE : ExitCode.OK;
        }
    }

    @Command(name = "label", description = "Set a job's labels with KEY=VALUE, or remove them with KEY-.")
    static final class Label extends JobCommand {
        @Parameters(index = "1..*", arity = "1..*", paramLabel = "KEY=VALUE")
        private List<String> labels = List.of();

        @Override
        public Integer call() throws IOException {
            Map<String, @Nullable String> changes = new HashMap<>();
            for (String label : labels) {
                String[] parts = label.split("=", 2);
                if (parts.length == 1 && !label.endsWith("-")) {
                    throw Refusal.invalid("'%s' is neither KEY=VALUE nor KEY-", label);
                }
                changes.put(
                        parts.length == 1 ? label.substring(0, label.length() - 1) : parts[0],
                        parts.length == 1 ? null : parts[1]);
            }
            // The PUT alone would create a job whose name was misspelt.
            server.get(path());
            server.call("PUT", path(), Map.of("labels", changes));
            showStatus();
            return ExitCode.OK;
        }
    }

    @Command(
            name = "delete",
            description = "Delete a job with its history. It asks first, unless the job has ended or is empty.")
    static final class Delete extends JobCommand {
        @Option(
                names = {"-y", "--yes"},
                description = "Do not ask.")
        private boolean yes;

        @Override
        public Integer call() throws IOException {
            JsonNode status = server.get(path());
            if (!yes && !status.hasNonNull("outcome") && !status.get("features").isEmpty() && !agrees()) {
                server.note("nothing was deleted");
                return ExitCode.SOFTWARE;
            }
            server.call("DELETE", path(), null);
            server.print(status, out -> out.println("Deleted job " + job));
            return ExitCode.OK;
        }

        @SuppressWarnings("SystemConsoleNull") // Where there is a console without a terminal, its answer is null.
        private boolean agrees() {
            Console console = System.console();
            if (console == null) {
                throw Refusal.invalid(
                        "job '%s' has not ended, and deleting it would not stop its programs; add --yes to delete it anyway",
                        job);
            }
            String answer = console.readLine(
                    "Job %s has not ended, and its programs would run on without Ballast. Delete it? [y/N] ", job);
            return answer != null && answer.strip().matches("(?i)y|yes");
        }
    }
}

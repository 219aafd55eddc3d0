package dev.ballast.cli;

import dev.ballast.platform.Refusal;
import java.io.IOException;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The commands that steer a job while it runs. Each shows the job as it then is. */
final class SteeringCommands {
    private SteeringCommands() {}

    private static int tellAll(JobCommand command, String action) throws IOException {
        for (String feature : command.using("experts", "federation")) {
            command.server.call("POST", command.path(feature, action), null);
        }
        command.showStatus();
        return ExitCode.OK;
    }

    @Command(name = "pause", description = "Pause a job's automatic rearrangements and its federated rounds.")
    static final class Pause extends JobCommand {
        @Override
        public Integer call() throws IOException {
            return tellAll(this, "pause");
        }
    }

    @Command(name = "resume", description = "Resume what was paused.")
    static final class Resume extends JobCommand {
        @Override
        public Integer call() throws IOException {
            return tellAll(this, "resume");
        }
    }

    @Command(name = "resize", description = "Change the workers of a job's roster, or the ranks of its experts.")
    static final class Resize extends JobCommand {
        @Option(names = "--workers", paramLabel = "N|MIN:MAX", description = "The roster's workers.")
        private @Nullable String workers;

        @Option(names = "--ranks", paramLabel = "G", description = "The ranks that hold the experts.")
        private @Nullable Integer ranks;

        @Override
        public Integer call() throws IOException {
            if (workers == null && ranks == null) {
                throw Refusal.invalid("give --workers for the roster, or --ranks for the experts");
            }
            if (workers != null) {
                if (!workers.matches("\\d{1,9}(:\\d{1,9})?")) {
                    throw Refusal.invalid(
                            "--workers is '%s'; give a number such as 4, or a range such as 2:4", workers);
                }
                int colon = workers.indexOf(':');
                int most = Integer.parseInt(workers.substring(colon + 1));
                server.call(
                        "POST",
                        path("roster", "resize"),
                        Map.of(
                                "minWorkers",
                                colon < 0 ? most : Integer.parseInt(workers.substring(0, colon)),
                                "maxWorkers",
                                most));
            }
            if (ranks != null) {
                server.call("POST", path("experts", "rearrangements"), Map.of("ranks", ranks));
            }
            showStatus();
            return ExitCode.OK;
        }
    }

    @Command(name = "cordon", description = "Keep a host out of a job's roster. Spares take the places of its members.")
    static final class Cordon extends JobCommand {
        @Parameters(index = "1", paramLabel = "HOST")
        private String host;

        @Option(names = "--lift", description = "Let the host back in.")
        private boolean lift;

        @Override
        public Integer call() throws IOException {
            server.call(lift ? "DELETE" : "PUT", path("roster", "cordons", host), null);
            showStatus();
            return ExitCode.OK;
        }
    }

    @Command(name = "stop", description = "End a job's run and its federation. Pods that restart then run nothing.")
    static final class Stop extends JobCommand {
        @Override
        public Integer call() throws IOException {
            for (String feature : using("roster", "federation")) {
                if (feature.equals("roster")) {
                    long generation =
                            server.get(path("roster")).get("generation").asLong();
                    server.call("POST", path("roster", "close"), Map.of("generation", generation, "stayClosed", true));
                } else {
                    server.call("POST", path("federation", "finish"), null);
                }
            }
            showStatus();
            return ExitCode.OK;
        }
    }
}

package dev.ballast.cli;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.io.IOException;
import java.io.PrintWriter;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import tools.jackson.databind.JsonNode;

/** The commands for the replicas of a live engine. Each shows the fleet as it then is. */
final class FleetCommands {
    private FleetCommands() {}

    @Command(name = "replicas", description = "List a job's replicas, with their modes, predicted times and troubles.")
    static final class Replicas extends JobCommand {
        @Override
        public Integer call() throws IOException {
            return showFleet(this);
        }
    }

    @Command(
            name = "mode",
            description = "Put Ballast in charge of a job or some replicas, or hand them back to their engines.")
    static final class SetMode extends JobCommand {
        enum Mode {
            LIVE,
            SHADOW,
            FOLLOW
        }

        @Parameters(
                index = "1",
                paramLabel = "live|shadow|follow",
                description =
                        "In shadow mode the engine's own balancer runs. A replica set to follow takes the job's mode.")
        private Mode mode;

        @Option(names = "--replica", paramLabel = "NAME", split = ",", description = "Set only these replicas.")
        private List<String> replicas = List.of();

        @Override
        public Integer call() throws IOException {
            if (replicas.isEmpty() && mode == Mode.FOLLOW) {
                throw Refusal.invalid("only a replica can follow its job; name it with --replica");
            }
            Map<String, @Nullable Boolean> body = Collections.singletonMap(
                    "shadow", mode == Mode.FOLLOW ? null : Boolean.valueOf(mode == Mode.SHADOW));
            if (replicas.isEmpty()) {
                server.call("PATCH", path("experts"), body);
            }
            for (String replica : replicas) {
                if (!server.call("PUT", path("experts", "replicas", replica), body)
                        .get("known")
                        .asBoolean()) {
                    server.note("replica " + replica + " has sent no cycle; the mode holds once it does");
                }
            }
            server.note("each replica takes up its mode at its next cycle");
            return showFleet(this);
        }
    }

    @Command(name = "forget", description = "Forget a replica that has gone, so that it is no longer a concern.")
    static final class Forget extends JobCommand {
        @Parameters(index = "1", paramLabel = "REPLICA")
        private String replica;

        @Override
        public Integer call() throws IOException {
            server.call("DELETE", path("experts", "replicas", replica), null);
            return showFleet(this);
        }
    }

    private static int showFleet(JobCommand command) throws IOException {
        JsonNode fleet = command.server.get(command.path("experts", "fleet"));
        command.server.print(fleet, out -> print(command.job, fleet, out));
        return ExitCode.OK;
    }

    private static void print(String job, JsonNode fleet, PrintWriter out) {
        JsonNode replicas = fleet.get("replicas");
        out.printf(
                "Job %s is %s, with %s%n",
                job,
                fleet.get("shadow").asBoolean() ? "in shadow mode" : "live",
                Words.count(replicas.size(), "replica"));
        Table table =
                new Table("replica", "state", "set to", "ranks", "slots", "balance", "predicted us", "last answer");
        for (JsonNode replica : replicas) {
            table.row(
                    replica.get("name").asString(),
                    replica.get("state").asString().toLowerCase(Locale.ROOT).replace('_', ' '),
                    !replica.hasNonNull("pinned") ? null : replica.get("pinned").asBoolean() ? "shadow" : "live",
                    replica.get("ranks"),
                    replica.get("slots"),
                    number("%.3f", replica.path("balance")),
                    number("%.1f", replica.at("/time/total")),
                    replica.get("reason").asString());
        }
        if (!replicas.isEmpty()) {
            table.withoutEmptyColumns().print(out);
        }
        replicas.valueStream()
                .filter(replica -> replica.hasNonNull("concern"))
                .forEach(replica -> out.println(
                        "! " + Server.plain(replica.get("name")) + ": " + Server.plain(replica.get("concern"))));
        fleet.get("refused")
                .forEach(refused -> out.println("! " + Server.plain(refused.get("name")) + " was refused: "
                        + Server.plain(refused.get("reason"))));
    }

    private static @Nullable String number(String format, JsonNode value) {
        return value.isNumber() ? String.format(Locale.ROOT, format, value.asDouble()) : null;
    }
}

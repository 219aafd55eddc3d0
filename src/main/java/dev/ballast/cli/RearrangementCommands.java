package dev.ballast.cli;

import dev.ballast.experts.planner.Mode;
import dev.ballast.experts.rules.planning.TriggerRequest;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import tools.jackson.databind.JsonNode;

/** The commands for a job's rearrangements. */
final class RearrangementCommands {
    private RearrangementCommands() {}

    /** Sends one request, and shows the rearrangement that it is answered with. */
    abstract static class Request extends JobCommand {
        @Option(
                names = "--wait",
                description =
                        "Wait until the rearrangement has ended. Exit with status 3 if it failed or was cancelled.")
        private boolean await;

        /** The path of something to do with a rearrangement. */
        String action(long id, String what) {
            return path("experts", "rearrangements", id, what);
        }

        int send(String path, @Nullable Object body) throws IOException {
            JsonNode answer = server.call("POST", path, body);
            while (await && answer.get("state").asString().matches("STAGING|SWITCHING")) {
                answer = server.get(path("experts", "rearrangements", answer.get("id")) + "?wait=30s");
            }
            JsonNode shown = answer;
            String state = shown.get("state").asString();
            server.print(shown, out -> {
                out.println("Rearrangement " + shown.get("id")
                        + (shown.hasNonNull("replica") ? " of " + Server.plain(shown.get("replica")) : "") + " is "
                        + state + ": " + Server.plain(shown.get("reason")));
                out.printf(
                        Locale.ROOT,
                        "Balance %.3f to %.3f, with %s%n",
                        shown.get("balanceBefore").asDouble(),
                        shown.get("balanceAfter").asDouble(),
                        Words.count(shown.get("moves").asLong(), "move"));
                if (shown.hasNonNull("timeBefore") && shown.hasNonNull("timeAfter")) {
                    out.printf(
                            Locale.ROOT,
                            "A layer's step is predicted to go from %.1f to %.1f us%n",
                            shown.at("/timeBefore/total").asDouble(),
                            shown.at("/timeAfter/total").asDouble());
                }
                if (shown.hasNonNull("stallSeconds")) {
                    out.printf(
                            Locale.ROOT,
                            "The moves are predicted to take %.2f s%n",
                            shown.get("stallSeconds").asDouble());
                }
                shown.get("notes").forEach(note -> out.println("Note: " + Server.plain(note)));
                if (state.equals("PROPOSED")) {
                    out.println("To start it: ballast apply " + job + " " + shown.get("id"));
                }
            });
            return await && state.matches("FAILED|CANCELLED") ? TROUBLE : ExitCode.OK;
        }

        /** The given id, or else that of the newest rearrangement in one of these states. */
        long idOr(@Nullable Long given, String... states) throws IOException {
            if (given != null) {
                return given;
            }
            return server.get(path("experts", "rearrangements") + "?limit=100")
                    .get("items")
                    .valueStream()
                    .filter(each -> List.of(states).contains(each.get("state").asString()))
                    .findFirst()
                    .orElseThrow(() -> Refusal.invalid(
                            "job '%s' has no recent rearrangement that is %s", job, String.join(" or ", states)))
                    .get("id")
                    .asLong();
        }
    }

    @Command(name = "dry-run", description = "Propose a rearrangement of a job's experts, and change nothing.")
    static final class DryRun extends Request {
        @Option(names = "--max-moves", paramLabel = "M", description = "The most experts to move.")
        private @Nullable Integer maxMoves;

        @Option(
                names = "--mode",
                paramLabel = "MODE",
                description = "REPLAN or FRESH seek the best balance. By default only the moves that pay are made.")
        private @Nullable Mode mode;

        @Option(
                names = "--dead-ranks",
                paramLabel = "RANK",
                split = ",",
                arity = "0..1",
                description = "All the ranks that are dead now. With none, all are taken back.")
        private @Nullable List<Integer> deadRanks;

        @Option(
                names = "--replica",
                paramLabel = "NAME",
                description = "The replica to plan for, in a job that has several.")
        private @Nullable String replica;

        @Override
        public Integer call() throws IOException {
            return send(
                    path("experts", "rearrangements"),
                    new TriggerRequest(true, maxMoves, mode, deadRanks, null, null, replica));
        }
    }

    @Command(name = "apply", description = "Start what a dry run proposed.")
    static final class Apply extends Request {
        @Parameters(index = "1", arity = "0..1", paramLabel = "ID", description = "By default the newest proposal.")
        private @Nullable Long id;

        @Override
        public Integer call() throws IOException {
            return send(action(idOr(id, "PROPOSED"), "apply"), null);
        }
    }

    @Command(name = "cancel", description = "Call off a rearrangement before its ranks have staged.")
    static final class Cancel extends Request {
        @Parameters(index = "1", arity = "0..1", paramLabel = "ID", description = "By default the one that is staging.")
        private @Nullable Long id;

        @Override
        public Integer call() throws IOException {
            return send(action(idOr(id, "STAGING"), "cancel"), null);
        }
    }

    @Command(name = "rollback", description = "Go back to the placement that a rearrangement replaced.")
    static final class Rollback extends Request {
        @Parameters(
                index = "1",
                arity = "0..1",
                paramLabel = "ID",
                description = "By default the newest one that was carried out.")
        private @Nullable Long id;

        @Option(names = "--replica", paramLabel = "NAME", description = "Undo this replica's last move.")
        private @Nullable String replica;

        @Option(names = "--dry-run", description = "Only propose it, to see its cost.")
        private boolean dryRun;

        @Option(
                names = "--pause",
                negatable = true,
                defaultValue = "true",
                fallbackValue = "true",
                description = "Pause the automatic triggers, so that the rollback lasts. This is the default.")
        private boolean pause;

        @Override
        public Integer call() throws IOException {
            if (id != null && replica != null) {
                throw Refusal.invalid("give an id or --replica, not both");
            }
            if (id == null
                    && replica == null
                    && server.get(path("experts", "replicas")).size() > 1) {
                throw Refusal.invalid("job '%s' has several replicas; name one with --replica", job);
            }
            String target = replica == null
                    ? action(idOr(id, "SWITCHING", "DONE"), "rollback")
                    : path("experts", "replicas", replica, "rollback");
            int status = send(target + "?dryRun=" + dryRun + "&pause=" + pause, null);
            if (!dryRun && server.get(path("experts")).get("paused").asBoolean()) {
                server.note("the automatic triggers are paused until: ballast resume " + job);
            }
            return status;
        }
    }
}

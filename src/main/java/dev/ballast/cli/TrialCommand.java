package dev.ballast.cli;

import dev.ballast.platform.Refusal;
import java.io.IOException;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ArgGroup;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;
import tools.jackson.databind.JsonNode;

@Command(
        name = "trial",
        description = {
            "Measure Ballast against the engine's own balancer on live traffic, and wait for the verdict.",
            "It joins a trial that is running. Exit with status 3 if Ballast is slower or there is no verdict."
        })
final class TrialCommand extends JobCommand {
    /** A trial takes hours, and outlasts a restart of the server. */
    private static final int FAILURES_BORNE = 60;

    private static final Duration PAUSE_AFTER_FAILURE = Duration.ofSeconds(5);

    @Option(names = "--replica", paramLabel = "NAME", split = ",", description = "Only these replicas take part.")
    private @Nullable List<String> replicas;

    @Option(names = "--time-limit", paramLabel = "TIME", description = "When to give up. By default after 24h.")
    private @Nullable String timeLimit;

    @Option(
            names = "--warm-up-cycles",
            paramLabel = "N",
            description = "The cycles after each switch that are not measured. By default 1.")
    private @Nullable Integer warmUpCycles;

    @ArgGroup
    private Instead instead = new Instead();

    private static final class Instead {
        @Option(names = "--no-wait", description = "Start it, and return at once.")
        private boolean noWait;

        @Option(names = "--show", description = "Show the latest trial, and start none.")
        private boolean show;

        @Option(names = "--cancel", description = "End the trial that is running.")
        private boolean cancel;
    }

    @Override
    public Integer call() throws IOException, InterruptedException {
        JsonNode latest = server.get(path("experts", "trials") + "?limit=1").at("/items/0");
        if ((instead.show || instead.cancel) && latest.isMissingNode()) {
            throw Refusal.invalid("job '%s' has had no trial; start one with: ballast trial %s", job, job);
        }
        if (instead.show || instead.cancel) {
            show(
                    instead.show
                            ? latest
                            : server.call("POST", path("experts", "trials", latest.get("id"), "cancel"), null));
            return ExitCode.OK;
        }
        Map<String, Object> request = request();
        JsonNode trial = isRunning(latest) && request.isEmpty()
                ? latest
                : server.call("POST", path("experts", "trials"), request);
        if (instead.noWait) {
            show(trial);
            return ExitCode.OK;
        }
        server.note("trial %s is running, and goes on if you stop this command".formatted(trial.get("id")));
        JsonNode ended = follow(trial);
        show(ended);
        return ended.get("verdict").asString().matches("FASTER|NO_DIFFERENCE") ? ExitCode.OK : TROUBLE;
    }

    private Map<String, Object> request() {
        Map<String, Object> request = new HashMap<>();
        request.compute("replicas", (field, none) -> replicas);
        request.compute("timeLimit", (field, none) -> timeLimit);
        request.compute("warmUpCycles", (field, none) -> warmUpCycles);
        return request;
    }

    private JsonNode follow(JsonNode started) throws IOException, InterruptedException {
        JsonNode trial = started;
        List<String> told = List.of();
        int failures = 0;
        while (isRunning(trial)) {
            List<String> news = progress(trial);
            news.stream().filter(Predicate.not(told::contains)).forEach(server::note);
            told = news;
            try {
                trial = server.get(path("experts", "trials", trial.get("id")) + "?wait=10s");
                failures = 0;
            } catch (IOException away) {
                if (++failures > FAILURES_BORNE) {
                    throw away;
                }
                if (failures == 1) {
                    server.note(away.getMessage() + "; trying again");
                }
                Thread.sleep(PAUSE_AFTER_FAILURE.toMillis());
            }
        }
        return trial;
    }

    private static List<String> progress(JsonNode trial) {
        return Stream.concat(
                        Stream.of(Server.plain(trial.get("reason"))),
                        trial.get("replicas")
                                .valueStream()
                                .filter(replica -> replica.hasNonNull("obstacle"))
                                .map(replica -> "on replica %s, %s"
                                        .formatted(
                                                Server.plain(replica.get("name")),
                                                Server.plain(replica.get("obstacle")))))
                .toList();
    }

    private static boolean isRunning(JsonNode trial) {
        return trial.path("verdict").asString("").equals("RUNNING");
    }

    private void show(JsonNode trial) {
        server.print(trial, out -> print(trial, out));
    }

    private void print(JsonNode trial, PrintWriter out) {
        String verdict = trial.get("verdict").asString();
        out.printf("Trial %s is %s: %s%n", trial.get("id"), verdict, Server.plain(trial.get("reason")));
        if (trial.hasNonNull("engineStalls")) {
            out.printf(
                    Locale.ROOT,
                    "Stalls took %.2f%% of the time under the engine's balancer, and %.2f%% under Ballast%n",
                    100 * trial.get("engineStalls").asDouble(),
                    100 * trial.get("ballastStalls").asDouble());
        }
        if (verdict.equals("FASTER")) {
            out.println("To put Ballast in charge of all replicas: ballast mode " + job + " live");
        }
    }
}

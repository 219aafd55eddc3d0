package dev.ballast.cli;

import java.io.IOException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Comparator;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import tools.jackson.databind.JsonNode;

@Command(
        name = "events",
        description = "Show the newest events of a job, or of all jobs, oldest first. With --json, each is one line.")
final class EventsCommand implements Callable<Integer> {
    private static final long RETRY_MILLIS = 2_000;

    @Mixin
    private Server server;

    @Parameters(arity = "0..1", paramLabel = "JOB")
    private @Nullable String job;

    @Option(
            names = {"-f", "--follow"},
            description = "Go on showing events as they happen.")
    private boolean follow;

    private final Set<Long> shownAtFirst = new HashSet<>();

    @Override
    public Integer call() throws IOException, InterruptedException {
        String feed = job == null ? "/events" : Server.jobPath(job, "events", "feed");
        // The feed is asked first, so that no event falls between the two answers.
        JsonNode start = server.get(feed);
        JsonNode newest = job == null ? start : server.get(Server.jobPath(job, "events"));
        newest.get("items")
                .valueStream()
                .sorted(Comparator.comparingLong(event -> event.get("id").asLong()))
                .forEach(event -> {
                    shownAtFirst.add(event.get("id").asLong());
                    show(event);
                });
        long cursor = start.get("cursor").asLong();
        boolean away = false;
        while (follow && !server.outputClosed()) {
            try {
                JsonNode batch = server.get(feed + "?wait=5s&after=" + cursor);
                if (!batch.has("items") || !batch.has("cursor")) {
                    throw new IOException(server.unexpectedReply());
                }
                batch.get("items")
                        .valueStream()
                        .filter(event -> !shownAtFirst.contains(event.get("id").asLong()))
                        .forEach(this::show);
                cursor = batch.get("cursor").asLong();
                away = false;
                if (job != null && batch.get("items").findValuesAsString("type").contains("JOB_DELETED")) {
                    break;
                }
            } catch (IOException outage) {
                if (!away) {
                    server.note(outage.getMessage() + "; trying again");
                }
                away = true;
                Thread.sleep(RETRY_MILLIS);
            }
        }
        return ExitCode.OK;
    }

    private void show(JsonNode event) {
        server.print(
                event,
                out -> out.println(Instant.parse(event.get("at").asString()).truncatedTo(ChronoUnit.SECONDS)
                        + (job == null ? "  " + Server.plain(event.get("job")) : "")
                        + "  " + Server.plain(event.get("message"))
                        + (event.hasNonNull("actor") ? "  [" + Server.plain(event.get("actor")) + "]" : "")));
    }
}

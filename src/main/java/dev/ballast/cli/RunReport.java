package dev.ballast.cli;

import java.io.IOException;
import java.io.PrintWriter;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** What `ballast status` adds for a training run: where its time went, and its latest incidents. */
final class RunReport {
    private static final int INCIDENTS_SHOWN = 10;
    private static final int ERROR_LINES_SHOWN = 5;

    private RunReport() {}

    /** Adds the field `run` to the status of a job that has a roster. */
    static void addTo(ObjectNode status, Server server, String job) throws IOException {
        if (status.get("features").findValuesAsString("feature").contains("roster")) {
            ObjectNode run = ((ObjectNode) server.get(Server.jobPath(job, "roster")))
                    .retain("startedAt", "endedAt", "step", "goodput", "failure");
            run.set(
                    "incidents",
                    server.get(Server.jobPath(job, "roster", "incidents") + "?limit=" + INCIDENTS_SHOWN)
                            .get("items"));
            status.set("run", run);
        }
    }

    static void addGoodput(JsonNode run, Table status) {
        JsonNode goodput = run.path("goodput");
        if (goodput.hasNonNull("share")) {
            String lost = goodput.get("lostSeconds")
                    .propertyStream()
                    .map(cause -> word(cause.getKey()) + " " + seconds(cause.getValue()))
                    .collect(Collectors.joining(", "));
            status.row(
                    "goodput",
                    String.format(
                            Locale.ROOT,
                            "%.1f%%, with %s of training",
                            100 * goodput.get("share").asDouble(),
                            seconds(goodput.get("trainingSeconds"))));
            status.row("lost to", lost.isEmpty() ? "nothing" : lost);
        } else if (goodput.isObject()) {
            status.row("goodput", "unknown, as no steps were reported");
        }
        if (goodput.path("unmeasuredSeconds").asDouble(0) >= 1) {
            status.row("unmeasured", seconds(goodput.get("unmeasuredSeconds")));
        }
    }

    static void printIncidents(JsonNode run, PrintWriter out) {
        if (run.path("incidents").isEmpty()) {
            return;
        }
        Table table = new Table("generation", "cause", "rank", "member", "lost", "reason");
        for (JsonNode incident : run.get("incidents")) {
            table.row(
                    incident.get("generation").asLong(),
                    word(incident.get("cause").asString()),
                    incident.hasNonNull("rank") ? incident.get("rank").asString() : null,
                    incident.hasNonNull("member") ? incident.get("member").asString() : null,
                    seconds(incident.get("lostSeconds")) + (incident.hasNonNull("endedAt") ? "" : " so far"),
                    incident.get("reason").asString());
        }
        out.println();
        table.print(out);
        List<String> lines = run.at("/failure/lastLines").asString("").lines().toList();
        if (!lines.isEmpty()) {
            Table error = new Table("the end of the latest failure's text:");
            lines.stream().skip(Math.max(0, lines.size() - ERROR_LINES_SHOWN)).forEach(line -> error.row("  " + line));
            out.println();
            error.print(out);
        }
    }

    private static String seconds(JsonNode value) {
        return String.format(Locale.ROOT, "%,.0f s", value.asDouble());
    }

    private static String word(String constant) {
        return constant.toLowerCase(Locale.ROOT).replace('_', ' ');
    }
}

package dev.ballast.cli;

import dev.ballast.job.JobOutcome;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import tools.jackson.databind.JsonNode;

@Command(name = "jobs", description = "List the server's jobs.")
final class JobsCommand implements Callable<Integer> {
    @Mixin
    private Server server;

    @Option(names = "--name", paramLabel = "TEXT", description = "Only jobs whose name holds this.")
    private @Nullable String name;

    @Option(
            names = {"-l", "--label"},
            paramLabel = "KEY[=VALUE]",
            description = "Only jobs with this label. It may be repeated.")
    private List<String> labels = List.of();

    @Option(
            names = "--outcome",
            paramLabel = "OUTCOME",
            description = "Only jobs that have ended so: ${COMPLETION-CANDIDATES}.")
    private @Nullable JobOutcome outcome;

    @Option(names = "--attention", description = "Only jobs that need attention.")
    private boolean attention;

    @Override
    public Integer call() throws IOException {
        StringBuilder query = new StringBuilder("/jobs?limit=1000");
        labels.forEach(label -> query.append("&label=").append(Server.encode(label)));
        query.append(name == null ? "" : "&name=" + Server.encode(name))
                .append(outcome == null ? "" : "&outcome=" + outcome)
                .append(attention ? "&attention=true" : "");
        List<JsonNode> jobs = new ArrayList<>();
        String cursor = "";
        do {
            JsonNode page = server.get(query + "&cursor=" + Server.encode(cursor));
            page.get("items").forEach(jobs::add);
            cursor = page.hasNonNull("next") ? page.get("next").asString() : "";
        } while (!cursor.isEmpty());
        server.print(jobs, out -> {
            if (jobs.isEmpty()) {
                server.note("no jobs found");
                return;
            }
            Table table = new Table("Name", "State", "Labels", "Summary");
            jobs.forEach(job -> table.row(
                    job.get("name").asString(),
                    state(job),
                    job.get("labels").isEmpty() ? null : labels(job),
                    summary(job)));
            table.withoutEmptyColumns().print(out);
        });
        return ExitCode.OK;
    }

    static String state(JsonNode job) {
        if (job.hasNonNull("outcome")) {
            return job.get("outcome").asString().toLowerCase(Locale.ROOT);
        }
        return job.get("attention").asBoolean()
                ? "needs attention"
                : job.get("features").isEmpty() ? "empty" : "active";
    }

    static String labels(JsonNode job) {
        return job.get("labels")
                .propertyStream()
                .map(label -> label.getKey() + "=" + label.getValue().asString())
                .collect(Collectors.joining(","));
    }

    /** Each feature's first concern, or else its summary. */
    private static @Nullable String summary(JsonNode job) {
        String summary = job.get("features")
                .valueStream()
                .map(feature -> feature.get("feature").asString() + ": "
                        + feature.get("concerns")
                                .valueStream()
                                .findFirst()
                                .orElse(feature.get("summary"))
                                .asString())
                .collect(Collectors.joining("; "));
        return summary.isEmpty() ? null : summary;
    }
}

package dev.ballast.cli;

import dev.ballast.platform.Refusal;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** A command that acts on one job of a server. */
abstract class JobCommand implements Callable<Integer> {
    /** The command worked, but the job needs attention, or a rearrangement or a trial ended badly. */
    static final int TROUBLE = 3;

    @Mixin
    Server server;

    @Parameters(index = "0", paramLabel = "JOB")
    String job;

    String path(Object... parts) {
        return Server.jobPath(job, parts);
    }

    /** Those of the given features that the job uses. Refuses if it uses none. */
    List<String> using(String... wanted) throws IOException {
        List<String> used = server.get(path()).get("features").findValuesAsString("feature");
        List<String> found = Stream.of(wanted).filter(used::contains).toList();
        if (found.isEmpty()) {
            throw Refusal.invalid("job '%s' has no %s", job, String.join(" and no ", wanted));
        }
        return found;
    }

    /** Shows the job as it now is, and returns it. */
    JsonNode showStatus() throws IOException {
        ObjectNode status = (ObjectNode) server.get(path());
        RunReport.addTo(status, server, job);
        server.print(status, out -> {
            Table table = new Table("job", job);
            table.row("state", JobsCommand.state(status));
            if (!status.get("description").asString().isEmpty()) {
                table.row("description", status.get("description").asString());
            }
            if (!status.get("labels").isEmpty()) {
                table.row("labels", JobsCommand.labels(status));
            }
            for (JsonNode feature : status.get("features")) {
                table.row(
                        feature.get("feature").asString(),
                        feature.get("summary").asString());
                feature.get("concerns").forEach(concern -> table.row("", "! " + concern.asString()));
            }
            RunReport.addGoodput(status.path("run"), table);
            table.print(out);
            RunReport.printIncidents(status.path("run"), out);
        });
        return status;
    }
}

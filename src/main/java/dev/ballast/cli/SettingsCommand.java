package dev.ballast.cli;

import dev.ballast.platform.Refusal;
import java.io.IOException;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Parameters;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ObjectNode;

@Command(
        name = "set",
        description =
                "Change the settings of a job's experts with KEY=VALUE, or restore a default with KEY-. Then show them all.")
final class SettingsCommand extends JobCommand {
    @Parameters(
            index = "1..*",
            arity = "0..*",
            paramLabel = "KEY=VALUE",
            description = "A field of the API, such as minGain=0.01.")
    private List<String> settings = List.of();

    @Override
    public Integer call() throws IOException {
        ObjectNode changes = JsonMapper.shared().createObjectNode();
        for (String setting : settings) {
            String[] parts = setting.split("=", 2);
            if (parts.length == 2) {
                changes.set(parts[0].strip(), valueOf(parts[1].strip()));
            } else if (setting.endsWith("-")) {
                changes.putNull(setting.substring(0, setting.length() - 1));
            } else {
                throw Refusal.invalid("'%s' is neither KEY=VALUE nor KEY-", setting);
            }
        }
        if (!changes.isEmpty()) {
            server.call("PATCH", path("experts"), changes);
        }
        JsonNode present = server.get(path("experts")).get("settings");
        server.print(present, out -> {
            Table table = new Table("setting", "value");
            present.forEachEntry((name, value) -> {
                if (!value.isNull()) {
                    table.row(name, value.isString() ? value.asString() : value);
                }
            });
            table.print(out);
        });
        return ExitCode.OK;
    }

    /** What is JSON is sent as such, and all else as text, so that 30s and h100 need no quotes. */
    private static JsonNode valueOf(String text) {
        if (text.isEmpty()) {
            throw Refusal.invalid("a value is empty; KEY- restores a default");
        }
        try {
            return JsonMapper.shared().readTree(text);
        } catch (JacksonException notJson) {
            return JsonMapper.shared().stringNode(text);
        }
    }
}

package dev.ballast.binding.tools;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.platform.Refusal;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** {@code npu-smi info -l} and {@code npu-smi info -t proc-mem}: lines of "key : value" about each card. */
final class NpuCards extends OutputReader {
    private static final Pattern MARK =
            Pattern.compile("^\\s*+(?:(?:Chip Count|Process id)\\s*+:|No process in device)");
    private static final Pattern FIELD = Pattern.compile("\\s*+(NPU ID|Chip Count|Chip ID)\\s*+:(.*)");
    private static final Pattern PROCESS_KEY =
            Pattern.compile("Process (id in container|id|name|memory\\(\\w++\\))\\s*+:");
    private static final int MOST_CHIPS = 64;

    private @Nullable Integer card;

    /** A chip's id follows its processes. */
    private final List<DeviceRow> awaitingChip = new ArrayList<>();

    NpuCards(Statements found) {
        super(found);
    }

    @Override
    boolean recognises(Text text) {
        return text.has(MARK);
    }

    @Override
    void read(String line) {
        Matcher field = FIELD.matcher(line);
        if (field.matches()) {
            readField(field.group(1), Text.number(field.group(2)));
        } else if (line.contains("No process in device")) {
            found.listsProcesses = true;
        } else if (PROCESS_KEY.matcher(line).find()) {
            readProcess(line);
        }
    }

    private void readField(String key, @Nullable Integer value) {
        switch (key) {
            case "NPU ID" -> {
                card = value;
                awaitingChip.clear();
            }
            case "Chip ID" -> {
                awaitingChip.forEach(device -> device.chip = value);
                awaitingChip.clear();
            }
            default -> listChips(requireNonNullElse(value, 0));
        }
    }

    private void listChips(int count) {
        if (count > MOST_CHIPS) {
            throw Refusal.malformed("no card has %d chips", count);
        }
        for (int chip = 0; card != null && chip < count; chip++) {
            found.listed.add(DeviceRow.ofChip(card, chip));
        }
    }

    private void readProcess(String line) {
        List<MatchResult> keys = PROCESS_KEY.matcher(line).results().toList();
        Map<String, String> row = new HashMap<>();
        for (int index = 0; index < keys.size(); index++) {
            int end = index + 1 < keys.size() ? keys.get(index + 1).start() : line.length();
            row.putIfAbsent(
                    keys.get(index).group(1), line.substring(keys.get(index).end(), end));
        }
        DeviceRow device = DeviceRow.ofChip(card, null);
        awaitingChip.add(device);
        found.listsProcesses = true;
        found.uses.add(new Statements.Use(
                device,
                Text.requiredNumber(row.get("id")),
                Text.number(row.get("id in container")),
                Text.value(row.get("name")),
                Text.amount(row.get("memory(MB)"))));
    }
}

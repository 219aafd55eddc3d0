package dev.ballast.binding.tools;

import dev.ballast.platform.Refusal;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** {@code npu-smi info}: a boxed table with two lines for each chip, then one of processes. */
final class NpuOverview extends OutputReader {
    private static final Pattern HEADER = Pattern.compile("\\|\\s*+NPU(?: ID)?+[\\s|]++(?:Name|Chip|Process id)");
    private static final Pattern HEAD = Pattern.compile("Process [^|]*+|NPU ID|Chip ID|\\S+");
    private static final String PID = "Process id";
    private static final String NAME = "Process name";
    private static final long BYTES_IN_MB = 1 << 20;

    private List<String> upper = List.of();
    private List<String> lower = List.of();

    /** The chip whose upper line has been read. */
    private @Nullable DeviceRow open;

    NpuOverview(Statements found) {
        super(found);
    }

    @Override
    boolean recognises(Text text) {
        return text.has(HEADER);
    }

    @Override
    void read(String line) {
        List<String> cells = cells(line);
        if (cells.size() < 2) {
            return;
        }
        if (HEADER.matcher(line).find()) {
            requireClosed();
            upper = cells;
            lower = List.of();
            found.listsProcesses |= upper.contains(PID);
        } else if (cells.contains("Bus-Id")) {
            lower = cells;
        } else if (upper.contains(PID)) {
            readProcess(cells);
        } else if (!upper.isEmpty() && !line.contains("npu-smi")) {
            readChipLine(cells);
        }
    }

    @Override
    void finish() {
        requireClosed();
    }

    private void requireClosed() {
        if (open != null) {
            throw Refusal.malformed("card %s lacks its second line; the table is cut short", open.card);
        }
    }

    private void readChipLine(List<String> cells) {
        if (lower.isEmpty()) {
            throw Refusal.malformed("the table of devices has no Bus-Id column");
        }
        DeviceRow chip = open;
        if (chip == null) {
            Map<String, String> row = byName(upper, cells);
            chip = DeviceRow.ofChip(Text.number(row.get("NPU")), null);
            chip.name = Text.value(row.get("Name"));
            open = chip;
            return;
        }
        open = null;
        Map<String, String> row = byName(lower, cells);
        chip.chip = Text.number(row.get("Chip"));
        chip.logical = Text.number(row.get("Device"));
        chip.physical = Text.number(row.get("Phy-ID"));
        chip.bus = Text.pciAddress(row.get("Bus-Id"));
        if (chip.card == null) {
            found.notes.add("npu-smi lists an unusable card, which was left out");
        } else {
            found.listed.add(chip);
        }
    }

    private void readProcess(List<String> cells) {
        if (cells.get(0).startsWith("No running")) {
            return;
        }
        Map<String, String> row = byName(upper, Cells.joinSurplus(cells, upper.size(), upper.indexOf(NAME), "|"));
        Long bytes = Text.amount(row.get("Process memory(B)"));
        found.uses.add(new Statements.Use(
                DeviceRow.ofChip(Text.requiredNumber(row.get("NPU")), Text.number(row.get("Chip"))),
                Text.requiredNumber(row.get(PID)),
                Text.number(row.get("Process id in container")),
                Text.value(row.get(NAME)),
                bytes == null ? Text.amount(row.get("Process memory(MB)")) : Long.valueOf(bytes / BYTES_IN_MB)));
    }

    /** One box may hold several columns, as "NPU   Name" does. */
    private static Map<String, String> byName(List<String> heads, List<String> cells) {
        if (cells.size() != heads.size()) {
            throw Refusal.malformed("the row has %d cells under %d columns", cells.size(), heads.size());
        }
        Map<String, String> row = new HashMap<>();
        for (int box = 0; box < heads.size(); box++) {
            List<String> names = HEAD.matcher(heads.get(box))
                    .results()
                    .map(name -> name.group().replace(" ID", ""))
                    .toList();
            String[] values = cells.get(box).split("\\s+", names.size());
            for (int index = 0; index < Math.min(names.size(), values.length); index++) {
                row.putIfAbsent(names.get(index), values[index]);
            }
        }
        return row;
    }

    private static List<String> cells(String line) {
        String boxed = line.substring(line.indexOf('|') + 1).strip();
        String inside = boxed.endsWith("|") ? boxed.substring(0, boxed.length() - 1) : boxed;
        return Cells.split(inside, "\\|");
    }
}

package dev.ballast.binding.tools;

import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/** {@code npu-smi info -m}: each chip's card, chip, logical and physical ids. */
final class NpuMapping extends OutputReader {
    private static final Pattern HEADER = Pattern.compile("^\\s*+NPU ID\\s++[A-Z][^|]*Chip Name");
    private static final Pattern HEAD = Pattern.compile("Chip (?:Logic ID|Phy-ID|Name)|\\w++ ID|\\S+");
    private static final Pattern ROW = Pattern.compile("^\\s*+-?\\d++\\s");

    private List<String> columns = List.of();

    NpuMapping(Statements found) {
        super(found);
    }

    @Override
    boolean recognises(Text text) {
        return text.has(HEADER);
    }

    @Override
    void read(String line) {
        if (HEADER.matcher(line).find()) {
            columns = HEAD.matcher(line).results().map(MatchResult::group).toList();
        } else if (!columns.isEmpty() && ROW.matcher(line).find()) {
            List<String> cells = Cells.joinSurplus(Text.words(line), columns.size(), columns.indexOf("Chip Name"), " ");
            readChip(Cells.byName(columns, cells));
        }
    }

    private void readChip(Map<String, String> row) {
        DeviceRow chip = DeviceRow.ofChip(Text.number(row.get("NPU ID")), Text.number(row.get("Chip ID")));
        chip.name = Text.value(row.get("Chip Name"));
        chip.logical = Text.number(row.get("Chip Logic ID"));
        chip.physical = Text.number(row.get("Chip Phy-ID"));
        // A card's controller has a row too, and card -1 is one that cannot be used.
        if (chip.card != null && !"Mcu".equalsIgnoreCase(chip.name)) {
            found.listed.add(chip);
        }
    }
}

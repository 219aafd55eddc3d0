package dev.ballast.binding.tools;

import dev.ballast.binding.topology.Vendor;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** {@code nvidia-smi --query-gpu} and {@code --query-compute-apps}, in CSV with its header. */
final class NvidiaQuery extends OutputReader {
    private static final Pattern HEADER = Pattern.compile("(?:^|,) ?(?:pid|index) *+(?:,|$)");

    /** The tool repeats whichever of a field's names it was asked by. */
    private static final Map<String, String> ALIASES = Map.of(
            "gpu_uuid", "uuid",
            "gpu_bus_id", "pci.bus_id",
            "used_gpu_memory [MiB]", "used_memory [MiB]",
            "process_name", "name");

    private List<String> columns = List.of();

    NvidiaQuery(Statements found) {
        super(found);
    }

    @Override
    boolean recognises(Text text) {
        return text.lines().stream().anyMatch(NvidiaQuery::isHeader);
    }

    private static boolean isHeader(String line) {
        return HEADER.matcher(line.strip()).find();
    }

    @Override
    void read(String line) {
        if (isHeader(line)) {
            columns = Cells.split(line, ",").stream()
                    .map(name -> ALIASES.getOrDefault(name, name))
                    .toList();
            found.listsProcesses |= columns.contains("pid");
        } else if (!columns.isEmpty() && !line.isBlank() && !line.contains("No running processes")) {
            readRow(Cells.byName(
                    columns, Cells.joinSurplus(Cells.split(line, ","), columns.size(), columns.indexOf("name"), ",")));
        }
    }

    private void readRow(Map<String, String> row) {
        DeviceRow device = DeviceRow.ofGpu(Vendor.NVIDIA, Text.number(row.get("index")));
        device.uuid = Text.value(permitted(row.get("uuid")));
        device.bus = Text.pciAddress(permitted(row.get("pci.bus_id")));
        String name = Text.value(permitted(row.get("name")));
        if (!row.containsKey("pid")) {
            device.name = name;
            found.listed.add(device);
        } else if (permitted(row.get("pid")) == null) {
            found.notes.add("nvidia-smi hides a process behind " + row.get("pid"));
        } else {
            Long memory = Text.amount(row.get("used_memory [MiB]"));
            found.uses.add(new Statements.Use(device, Text.requiredNumber(row.get("pid")), null, name, memory));
        }
    }

    /** In brackets stands the reason why there is no value, such as [Insufficient Permissions]. */
    private static @Nullable String permitted(@Nullable String cell) {
        return cell == null || cell.startsWith("[") ? null : cell;
    }
}

package dev.ballast.binding.tools;

import dev.ballast.binding.topology.Vendor;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** {@code amd-smi list}, {@code static} or {@code process}, as text or indented JSON: a block of fields for each GPU. */
final class AmdReport extends OutputReader {
    private static final Pattern MARK = Pattern.compile("(?i)^\\s*+\"?GPU\"?\\s*+:\\s*+\\d++,?\\s*+$");
    private static final Pattern FIELD = Pattern.compile("\\s*+\"?(\\w++)\"?\\s*+:\\s*+\"?(.*?)\"?,?\\s*+");
    private static final Pattern MEMORY = Pattern.compile("(\\d{1,15}(?:\\.\\d{1,9})?) (B|KB|MB|GB)");
    private static final List<String> UNITS = List.of("B", "KB", "MB", "GB");

    private @Nullable DeviceRow gpu;
    private String section = "";
    private @Nullable String processName;

    AmdReport(Statements found) {
        super(found);
    }

    @Override
    boolean recognises(Text text) {
        return text.has(MARK);
    }

    @Override
    void read(String line) {
        Matcher field = FIELD.matcher(line);
        if (!field.matches()) {
            return;
        }
        String name = field.group(1).toLowerCase(Locale.ROOT);
        String value = field.group(2);
        if (name.equals("gpu")) {
            gpu = DeviceRow.ofGpu(Vendor.AMD, Text.requiredNumber(value));
            found.listed.add(gpu);
            section = "";
        } else if (name.equals("numa") || name.startsWith("process_")) {
            section = name;
            found.listsProcesses |= name.startsWith("process_");
        } else if (gpu != null && section.startsWith("process_")) {
            readProcess(gpu, name, value);
        } else if (gpu != null) {
            readDevice(gpu, name, value);
        }
    }

    private void readDevice(DeviceRow device, String name, String value) {
        switch (name) {
            case "bdf" -> device.bus = Text.pciAddress(value);
            case "market_name" -> device.name = Text.value(value);
            case "node_id" -> device.driverNode = Text.number(value);
            // The plain UUID is not the one that ROCR_VISIBLE_DEVICES takes.
            case "hip_uuid" -> device.uuid = Text.value(value);
            case "node" -> device.nodes = section.equals("numa") ? Text.list(value) : device.nodes;
            default -> {}
        }
    }

    /** A process's name comes before its pid, and its memory after. */
    private void readProcess(DeviceRow device, String name, String value) {
        Matcher memory = MEMORY.matcher(value);
        if (name.equals("name")) {
            processName = Text.value(value);
        } else if (name.equals("pid")) {
            found.uses.add(new Statements.Use(device, Text.requiredNumber(value), null, processName, null));
            processName = null;
        } else if (name.equals("vram_mem") && memory.matches() && !found.uses.isEmpty()) {
            Statements.Use use = found.uses.remove(found.uses.size() - 1);
            double megabytes =
                    Math.scalb(Double.parseDouble(memory.group(1)), 10 * (UNITS.indexOf(memory.group(2)) - 2));
            found.uses.add(new Statements.Use(use.device(), use.pid(), null, use.name(), Math.round(megabytes)));
        }
    }
}

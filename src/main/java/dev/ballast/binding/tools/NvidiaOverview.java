package dev.ballast.binding.tools;

import dev.ballast.binding.topology.Vendor;
import dev.ballast.platform.Refusal;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Plain {@code nvidia-smi}, which is what people tend to save. */
final class NvidiaOverview extends OutputReader {
    private static final Pattern DEVICE_HEADER = Pattern.compile("\\| GPU ++Name[^|]*+\\| Bus-Id");
    private static final Pattern PROCESS_HEADER =
            Pattern.compile("\\| ++GPU ++(?:GI ++CI ++)?PID ++Type ++Process name");
    private static final Pattern DEVICE =
            Pattern.compile("\\| ++(\\d{1,9}) {1,2}(\\S[^|]*) (?:On|Off|N/A|WDDM|TCC) *+\\| ++(\\S++)");

    private boolean inProcesses;
    private int pidColumn;

    NvidiaOverview(Statements found) {
        super(found);
    }

    @Override
    boolean recognises(Text text) {
        return text.has(DEVICE_HEADER) || text.has(PROCESS_HEADER);
    }

    @Override
    void read(String line) {
        List<String> words = Text.words(line.replace('|', ' '));
        Matcher device = DEVICE.matcher(line);
        if (PROCESS_HEADER.matcher(line).find()) {
            inProcesses = true;
            pidColumn = words.indexOf("PID");
            found.listsProcesses = true;
        } else if (inProcesses
                && line.contains("|")
                && !words.isEmpty()
                && words.get(0).matches("\\d+")) {
            readProcess(words);
        } else if (device.find()) {
            DeviceRow gpu = DeviceRow.ofGpu(Vendor.NVIDIA, Integer.valueOf(device.group(1)));
            gpu.name = device.group(2).strip();
            gpu.bus = Text.pciAddress(device.group(3));
            found.listed.add(gpu);
        }
    }

    /** After the pid come the type, a name of any number of words, and the memory. */
    private void readProcess(List<String> words) {
        int nameColumn = pidColumn + 2;
        if (words.size() <= nameColumn) {
            throw Refusal.malformed("the row of a process has only %d cells", words.size());
        }
        found.uses.add(new Statements.Use(
                DeviceRow.ofGpu(Vendor.NVIDIA, Text.number(words.get(0))),
                Text.requiredNumber(words.get(pidColumn)),
                null,
                Text.value(String.join(" ", words.subList(nameColumn, words.size() - 1))),
                Text.amount(words.get(words.size() - 1))));
    }
}

package dev.ballast.binding.tools;

import dev.ballast.binding.topology.Vendor;
import dev.ballast.platform.Refusal;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** {@code rocm-smi} with {@code --showtopo}, {@code --showbus}, {@code --showproductname} or {@code --showpidgpus}. */
final class RocmReport extends OutputReader {
    static final Pattern MARK =
            Pattern.compile("ROCm System Management|GPU\\[\\d++]\\s*+:|between two GPUs|DRM device");

    private static final Pattern FACT = Pattern.compile(
            "GPU\\[(\\d{1,9})]\\s*+: (?:\\(Topology\\) )?(Numa Node|Numa Affinity|PCI Bus|Node ID|Card [Ss]eries):(.*)");
    private static final Pattern PROCESS = Pattern.compile("PID (\\d{1,9}) is using (\\d{1,9}) DRM device");

    private int pid;

    /** How many of that process's devices are still to come. A long list is wrapped over several lines. */
    private int unread;

    RocmReport(Statements found) {
        super(found);
    }

    @Override
    boolean recognises(Text text) {
        return text.has(MARK);
    }

    @Override
    void read(String line) {
        Matcher fact = FACT.matcher(line);
        Matcher process = PROCESS.matcher(line);
        if (unread > 0) {
            for (String index : Text.words(line)) {
                found.uses.add(new Statements.Use(
                        DeviceRow.ofGpu(Vendor.AMD, Text.requiredNumber(index)), pid, null, null, null));
                unread--;
            }
        } else if (fact.find()) {
            DeviceRow gpu = DeviceRow.ofGpu(Vendor.AMD, Integer.valueOf(fact.group(1)));
            switch (fact.group(2)) {
                case "PCI Bus" -> gpu.bus = Text.pciAddress(fact.group(3));
                case "Node ID" -> gpu.driverNode = Text.number(fact.group(3));
                case "Numa Node", "Numa Affinity" -> gpu.nodes = Text.list(fact.group(3));
                default -> gpu.name = Text.value(fact.group(3));
            }
            found.listed.add(gpu);
        } else if (process.find()) {
            found.listsProcesses = true;
            pid = Integer.parseInt(process.group(1));
            unread = Integer.parseInt(process.group(2));
        } else if (line.contains("Indexed by PID")) {
            found.listsProcesses = true;
        }
    }

    @Override
    void finish() {
        if (unread > 0) {
            throw Refusal.malformed("the output ends within the devices of process %d", pid);
        }
    }
}

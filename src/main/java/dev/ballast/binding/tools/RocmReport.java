package dev.ballast.binding.tools;

import dev.ballast.binding.topology.Vendor;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** {@code rocm-smi} with {@code --showtopo}, {@code --showbus} or {@code --showpidgpus}. */
final class RocmReport extends OutputReader {
    static final Pattern MARK =
            Pattern.compile("ROCm System Management|GPU\\[\\d++]\\s*+:|between two GPUs|DRM device");

    private static final Pattern FACT =
            Pattern.compile("GPU\\[(\\d{1,9})]\\s*+: (?:\\(Topology\\) )?(Numa Node|Numa Affinity|PCI Bus):(.*)");
    private static final Pattern PROCESS = Pattern.compile("PID (\\d{1,9}) is using (\\d++) DRM device");

    /** The process whose devices are on the next line. */
    private @Nullable Integer pid;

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
        if (fact.find()) {
            DeviceRow gpu = DeviceRow.ofGpu(Vendor.AMD, Integer.valueOf(fact.group(1)));
            if (fact.group(2).equals("PCI Bus")) {
                gpu.bus = Text.pciAddress(fact.group(3));
            } else {
                gpu.nodes = Text.list(fact.group(3));
            }
            found.listed.add(gpu);
        } else if (process.find()) {
            found.listsProcesses = true;
            pid = process.group(2).equals("0") ? null : Integer.valueOf(process.group(1));
        } else if (line.contains("Indexed by PID")) {
            found.listsProcesses = true;
        } else if (pid != null && !line.isBlank()) {
            for (String index : Text.words(line)) {
                found.uses.add(new Statements.Use(
                        DeviceRow.ofGpu(Vendor.AMD, Text.requiredNumber(index)), pid, null, null, null));
            }
            pid = null;
        }
    }
}

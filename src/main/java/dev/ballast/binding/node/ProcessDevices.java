package dev.ballast.binding.node;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.binding.tools.DeviceProcess;
import dev.ballast.platform.Words;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A listed process and the devices whose cores it should get. {@code reason} explains a choice among several. */
record ProcessDevices(
        DeviceProcess listed,
        List<Integer> devices,
        @Nullable String reason) {

    /** One claim for each pid. Ranks often hold a small context on their neighbours' devices besides their own. */
    static List<ProcessDevices> of(List<DeviceProcess> processes) {
        Map<Integer, List<DeviceProcess>> byPid = processes.stream()
                .collect(Collectors.groupingBy(DeviceProcess::pid, LinkedHashMap::new, Collectors.toList()));
        return byPid.values().stream().map(ProcessDevices::choose).toList();
    }

    private static ProcessDevices choose(List<DeviceProcess> rows) {
        List<Integer> all = devicesOf(rows.stream());
        if (all.size() < 2) {
            return new ProcessDevices(rows.get(0), all, null);
        }
        long most = rows.stream().mapToLong(ProcessDevices::memory).max().orElseThrow();
        List<Integer> chosen = devicesOf(rows.stream().filter(row -> memory(row) == most));
        String why = chosen.size() == 1 ? "most of its memory is on " + chosen.get(0) : "none holds most of its memory";
        return new ProcessDevices(rows.get(0), chosen, "on " + Words.naming("device", all) + "; " + why);
    }

    private static long memory(DeviceProcess row) {
        return requireNonNullElse(row.memoryMb(), 0L);
    }

    private static List<Integer> devicesOf(Stream<DeviceProcess> rows) {
        return rows.map(DeviceProcess::device)
                .filter(Objects::nonNull)
                .distinct()
                .sorted()
                .toList();
    }

    /** The tools print the host's pids, which in a container mean other processes or none. */
    Optional<LinuxProcess> locate() {
        Integer inContainer = listed.containerPid();
        return LinuxProcess.find(
                inContainer == null || inContainer == 0 || LinuxProcess.seesHostPids() ? listed.pid() : inContainer);
    }

    /** Whether this is the process that the tool means, and no other that has its pid here or by now. */
    boolean describes(LinuxProcess process) {
        String name = listed.name();
        return (name != null && (sameName(name, process.name()) || sameName(name, process.program())))
                || process.holdsDeviceFile();
    }

    /** The kernel cuts names short, npu-smi drops their punctuation, and nvidia-smi prints whole paths. */
    static boolean sameName(String listed, String actual) {
        String one = letters(listed);
        String other = letters(actual);
        return !one.isEmpty()
                && !other.isEmpty()
                && (one.equals(other) || (one.length() >= 6 && other.startsWith(one)));
    }

    private static String letters(String name) {
        return name.substring(name.lastIndexOf('/') + 1).replaceAll("[^A-Za-z0-9]", "");
    }
}

package dev.ballast.binding.node;

import dev.ballast.binding.topology.CpuSet;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Sets masks and memory policies through util-linux and numactl, as Java 17 cannot make these system calls. */
final class Kernel {
    private static final Pattern PAGES_ON_NODE = Pattern.compile(" N(\\d{1,4})=(\\d{1,12})");
    private static final Pattern PAGE_SIZE = Pattern.compile(" kernelpagesize_kB=(\\d{1,9})$");

    private final Programs programs;

    /** The words to put before a command, and what they will do for its memory. */
    record MemoryPlan(List<String> prefix, @Nullable String outcome) {}

    Kernel(Programs programs) {
        this.programs = programs;
    }

    static void requireTaskset() {
        if (!Programs.exists("taskset")) {
            throw new NodeFailure("taskset is not on PATH, so nothing can be bound; install util-linux");
        }
    }

    Programs.Result bindThread(int thread, CpuSet cpus) {
        return taskset("-pc", thread, cpus);
    }

    Programs.Result bindAllThreads(int pid, CpuSet cpus) {
        return taskset("-apc", pid, cpus);
    }

    private Programs.Result taskset(String options, int id, CpuSet cpus) {
        if (cpus.isEmpty()) {
            throw new IllegalArgumentException("an empty mask for " + id);
        }
        return programs.run(List.of("taskset", options, cpus.toString(), String.valueOf(id)));
    }

    /** Containers often forbid memory policies, so each is tried on a program that does nothing, the strictest first. */
    MemoryPlan planMemory(MemoryPolicy policy, List<Integer> nodes) {
        if (policy == MemoryPolicy.NONE || nodes.isEmpty()) {
            return new MemoryPlan(
                    List.of(), policy == MemoryPolicy.NONE ? null : "not bound: the NUMA nodes are unknown");
        }
        Map<String, String> steps = new LinkedHashMap<>();
        if (policy == MemoryPolicy.STRICT) {
            steps.put("--membind=" + list(nodes), "strict on node " + list(nodes));
        }
        if (nodes.size() > 1) {
            steps.put("--preferred-many=" + list(nodes), "preferred on node " + list(nodes));
        }
        steps.put("--preferred=" + nodes.get(0), "preferred on node " + nodes.get(0));
        String refusal = "";
        for (Map.Entry<String, String> step : steps.entrySet()) {
            Programs.Result probe = programs.run(List.of("numactl", step.getKey(), "true"));
            if (probe.ok()) {
                return new MemoryPlan(List.of("numactl", step.getKey(), "--"), step.getValue());
            }
            refusal = probe.complaint();
        }
        return new MemoryPlan(List.of(), "not bound: " + refusal);
    }

    /** A running process's policy cannot be set from outside, but the pages that it has so far can be moved. */
    String moveMemory(int pid, List<Integer> nodes) {
        if (nodes.isEmpty()) {
            return "not moved: the NUMA nodes are unknown";
        }
        try {
            Programs.Result moved = programs.run(List.of("migratepages", String.valueOf(pid), "all", list(nodes)));
            return moved.ok()
                    ? outcomeOfMove(KernelFiles.read(Path.of("/proc/" + pid + "/numa_maps")), nodes)
                    : "not moved: " + moved.complaint();
        } catch (NodeFailure slow) {
            return "not all moved: " + slow.getMessage();
        }
    }

    /**
     * migratepages succeeds even if pages stay behind, as pinned ones do, so the process's numa_maps has the last word.
     * Files that other processes map too, such as libraries, are not its own to move.
     */
    static String outcomeOfMove(String numaMaps, List<Integer> nodes) {
        long all = 0;
        long behind = 0;
        for (String line : numaMaps.lines().toList()) {
            Matcher pageSize = PAGE_SIZE.matcher(line);
            if (pageSize.find() && !(line.contains(" file=") && line.contains(" mapmax="))) {
                for (MatchResult pages : PAGES_ON_NODE.matcher(line).results().toList()) {
                    long kibibytes = Long.parseLong(pages.group(2)) * Long.parseLong(pageSize.group(1));
                    all += kibibytes;
                    behind += nodes.contains(Integer.valueOf(pages.group(1))) ? 0 : kibibytes;
                }
            }
        }
        if (all == 0) {
            return "asked to move to node " + list(nodes) + ", but its pages cannot be read back";
        }
        return behind == 0
                ? "moved to node " + list(nodes)
                : "partly moved to node %s: %d of %d MiB stayed behind"
                        .formatted(list(nodes), (behind + 1023) / 1024, (all + 1023) / 1024);
    }

    private static String list(List<Integer> nodes) {
        return nodes.stream().map(String::valueOf).collect(Collectors.joining(","));
    }
}

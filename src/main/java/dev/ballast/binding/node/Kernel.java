package dev.ballast.binding.node;

import dev.ballast.binding.topology.CpuSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Sets masks and memory policies through util-linux and numactl, as Java 17 cannot make these system calls. */
final class Kernel {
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
            return moved.ok() ? "moved to node " + list(nodes) : "not moved: " + moved.complaint();
        } catch (NodeFailure slow) {
            return "not all moved: " + slow.getMessage();
        }
    }

    private static String list(List<Integer> nodes) {
        return nodes.stream().map(String::valueOf).collect(Collectors.joining(","));
    }
}

package dev.ballast.binding.node;

import dev.ballast.binding.topology.CpuSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What became of one process.
 *
 * @param pid null for a command that was not started
 * @param cpus as read back when the outcome is BOUND, and otherwise as planned
 * @param memory what became of its memory, which may fail where the CPUs succeed
 */
public record Binding(
        @Nullable Integer pid,
        @Nullable String name,
        List<Integer> devices,
        Outcome outcome,
        @Nullable CpuSet cpus,
        @Nullable Integer threads,
        @Nullable String memory,
        @Nullable String detail) {

    public enum Outcome {
        BOUND,
        PLANNED,
        SKIPPED,
        FAILED
    }
}

package dev.ballast.binding.tools;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** All that some outputs state, before the rows about one device are put together. */
final class Statements {
    /** Rows of the tables that list the devices. */
    final List<DeviceRow> listed = new ArrayList<>();

    /** Rows of the topology tables, whose labels may stand for whole cards. */
    final List<DeviceRow> placed = new ArrayList<>();

    final List<Use> uses = new ArrayList<>();
    final List<String> notes = new ArrayList<>();

    /** An output without a process table does not say that the devices are idle. */
    boolean listsProcesses;

    record Use(
            DeviceRow device,
            int pid,
            @Nullable Integer containerPid,
            @Nullable String name,
            @Nullable Long memoryMb) {}

    void addAll(Statements other) {
        listed.addAll(other.listed);
        placed.addAll(other.placed);
        uses.addAll(other.uses);
        notes.addAll(other.notes);
        listsProcesses |= other.listsProcesses;
    }
}

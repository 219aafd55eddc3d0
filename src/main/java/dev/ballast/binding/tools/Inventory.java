package dev.ballast.binding.tools;

import dev.ballast.binding.topology.Device;
import java.util.List;

/** One vendor's devices and the processes on them. {@code listsProcesses} tells idle devices from a missing table. */
public record Inventory(
        List<Device> devices, List<DeviceProcess> processes, boolean listsProcesses, List<String> notes) {

    /** The message for a host without devices, with what the tools said instead. */
    public String whyEmpty() {
        return "no devices were found: " + (notes.isEmpty() ? "the tools list none" : String.join("; ", notes));
    }
}

package dev.ballast.binding.node;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.ballast.binding.tools.DeviceProcess;
import dev.ballast.binding.tools.Inventory;
import dev.ballast.binding.tools.ToolOutputs;
import dev.ballast.binding.topology.Device;
import dev.ballast.binding.topology.Vendor;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Asks the vendors' tools on PATH for this host's devices and the processes on them. */
public final class DeviceTools {
    /** Keep in step with ballast_client.binding, which posts the same outputs. */
    private static final Map<Vendor, List<String>> DEVICE_QUERIES = Map.of(
            Vendor.ASCEND, List.of("info -m", "info", "info -t topo"),
            Vendor.NVIDIA, List.of("--query-gpu=index,name,uuid,pci.bus_id --format=csv", "topo -m"),
            Vendor.AMD, List.of("--showbus", "--showtopo"));

    private static final Map<Vendor, String> PROCESS_QUERIES = Map.of(
            Vendor.ASCEND, "info",
            Vendor.NVIDIA, "--query-compute-apps=gpu_bus_id,pid,process_name,used_gpu_memory --format=csv",
            Vendor.AMD, "--showpidgpus");

    private final Programs programs;

    public DeviceTools(Programs programs) {
        this.programs = programs;
    }

    /** The devices of the first of these vendors that has any. */
    public Inventory devices(List<Vendor> vendors) {
        List<Vendor> installed = vendors.stream()
                .filter(vendor -> Programs.exists(vendor.tool()))
                .toList();
        if (installed.isEmpty()) {
            throw new NodeFailure("no devices were found: PATH has no "
                    + String.join(" or ", vendors.stream().map(Vendor::tool).toList()));
        }
        List<String> complaints = new ArrayList<>();
        for (Vendor vendor : installed) {
            ToolOutputs outputs = new ToolOutputs();
            requireNonNull(DEVICE_QUERIES.get(vendor)).forEach(query -> ask(vendor, query, outputs));
            Inventory found = outputs.inventory();
            if (!found.devices().isEmpty()) {
                return found;
            }
            complaints.addAll(found.notes());
        }
        throw new NodeFailure(new Inventory(List.of(), List.of(), false, complaints).whyEmpty());
    }

    /** The same devices with the processes that are on them now, or without a list when the tool gives none. */
    public Inventory processes(List<Device> devices) {
        Vendor vendor = devices.get(0).vendor();
        Inventory listed = ask(vendor, requireNonNull(PROCESS_QUERIES.get(vendor)), new ToolOutputs().about(devices))
                .inventory();
        return listed.listsProcesses() || vendor != Vendor.ASCEND ? listed : chipByChip(devices);
    }

    /** Older drivers print no process table. */
    private Inventory chipByChip(List<Device> devices) {
        List<DeviceProcess> processes = new ArrayList<>();
        List<String> notes = new ArrayList<>();
        boolean answered = false;
        for (Device device : devices) {
            int card = requireNonNullElse(device.card(), device.id());
            int chip = requireNonNullElse(device.chip(), 0);
            Inventory one = ask(Vendor.ASCEND, "info -t proc-mem -i " + card + " -c " + chip, new ToolOutputs())
                    .inventory();
            for (DeviceProcess each : one.processes()) {
                processes.add(new DeviceProcess(
                        each.pid(),
                        each.containerPid(),
                        each.name(),
                        each.memoryMb(),
                        device.id(),
                        card,
                        chip,
                        device.bus()));
            }
            notes.addAll(one.notes());
            answered |= one.listsProcesses();
        }
        return new Inventory(devices, processes, answered, notes);
    }

    private ToolOutputs ask(Vendor vendor, String query, ToolOutputs outputs) {
        String command = vendor.tool() + " " + query;
        return outputs.tryRead(
                "'" + command + "'",
                programs.run(List.of(command.split(" ", -1))).text());
    }
}

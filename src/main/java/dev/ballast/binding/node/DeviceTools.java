package dev.ballast.binding.node;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.binding.tools.DeviceProcess;
import dev.ballast.binding.tools.Inventory;
import dev.ballast.binding.tools.ToolOutputs;
import dev.ballast.binding.topology.Device;
import dev.ballast.binding.topology.HostLayout;
import dev.ballast.binding.topology.Vendor;
import java.util.ArrayList;
import java.util.List;

/** Asks the vendors' tools on PATH for this host's devices and the processes on them. */
public final class DeviceTools {
    /** A program, what to ask it for the devices, and what for the processes on them. */
    private record Tool(Vendor vendor, String program, List<String> deviceQueries, String processQuery) {}

    /** Keep in step with ballast_client.binding, which posts the same outputs. */
    private static final List<Tool> TOOLS = List.of(
            new Tool(Vendor.ASCEND, "npu-smi", List.of("info -m", "info", "info -t topo"), "info"),
            new Tool(
                    Vendor.NVIDIA,
                    "nvidia-smi",
                    List.of("--query-gpu=index,name,uuid,pci.bus_id --format=csv", "topo -m"),
                    "--query-compute-apps=gpu_bus_id,pid,process_name,used_gpu_memory --format=csv"),
            new Tool(Vendor.AMD, "rocm-smi", List.of("--showbus", "--showtopo", "--showproductname"), "--showpidgpus"),
            new Tool(Vendor.AMD, "amd-smi", List.of("list", "list -e"), "process"));

    private final Programs programs;
    private final Tool tool;
    private final Inventory found;

    private DeviceTools(Programs programs, Tool tool, HostLayout layout) {
        this.programs = programs;
        this.tool = tool;
        ToolOutputs outputs = new ToolOutputs().on(layout);
        tool.deviceQueries().forEach(query -> ask(query, outputs));
        found = outputs.inventory();
    }

    /** The first tool of these vendors that lists any device. */
    public static DeviceTools find(Programs programs, List<Vendor> vendors, HostLayout layout) {
        List<Tool> tools =
                TOOLS.stream().filter(tool -> vendors.contains(tool.vendor())).toList();
        List<Tool> installed =
                tools.stream().filter(tool -> Programs.exists(tool.program())).toList();
        if (installed.isEmpty()) {
            throw new NodeFailure("no devices were found: PATH has no "
                    + String.join(" or ", tools.stream().map(Tool::program).toList()));
        }
        List<String> complaints = new ArrayList<>();
        for (Tool tool : installed) {
            DeviceTools asked = new DeviceTools(programs, tool, layout);
            if (!asked.found.devices().isEmpty()) {
                return asked;
            }
            complaints.addAll(asked.found.notes());
        }
        throw new NodeFailure(new Inventory(List.of(), List.of(), false, complaints).whyEmpty());
    }

    public Inventory devices() {
        return found;
    }

    /** The devices with the processes that are on them now, or without a list when the tool gives none. */
    public Inventory processes() {
        Inventory listed = ask(tool.processQuery(), new ToolOutputs().about(found.devices()))
                .inventory();
        return listed.listsProcesses() || tool.vendor() != Vendor.ASCEND ? listed : chipByChip(found.devices());
    }

    /** Older drivers print no process table. */
    private Inventory chipByChip(List<Device> devices) {
        List<DeviceProcess> processes = new ArrayList<>();
        List<String> notes = new ArrayList<>();
        boolean answered = false;
        for (Device device : devices) {
            int card = requireNonNullElse(device.card(), device.id());
            int chip = requireNonNullElse(device.chip(), 0);
            Inventory one = ask("info -t proc-mem -i " + card + " -c " + chip, new ToolOutputs())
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

    private ToolOutputs ask(String query, ToolOutputs outputs) {
        String command = tool.program() + " " + query;
        return outputs.tryRead(
                "'" + command + "'",
                programs.run(List.of(command.split(" ", -1))).text());
    }
}

package dev.ballast.console;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.binding.AllottedDevice;
import dev.ballast.binding.BindingView;
import dev.ballast.binding.HostView;
import dev.ballast.binding.topology.CpuSet;
import dev.ballast.binding.topology.HostLayout;
import dev.ballast.platform.Words;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A host, arranged for its picture and its tables. A device's colour is its position in {@code devices}. */
public record HostCard(
        HostView host, List<Node> nodes, List<AllottedDevice> devices, List<Row> processes, List<String> notes) {
    private static final int ENDED_SHOWN = 4;

    /** A NUMA node's CPUs. */
    public record Node(int id, List<Cpu> cpus) {}

    /** A CPU with the colour of each device that has it, and whether a binding that has not ended has it. */
    public record Cpu(List<Integer> colours, boolean bound, String title) {}

    /** A binding, with a name that a person can read. */
    public record Row(String name, BindingView binding) {}

    static HostCard of(HostView host) {
        List<AllottedDevice> devices = host.allDevices().stream()
                .sorted(Comparator.comparingInt(
                                (AllottedDevice each) -> each.device().id())
                        .thenComparing(each -> requireNonNullElse(each.device().bus(), "")))
                .toList();
        List<BindingView> open =
                host.bindings().stream().filter(binding -> !binding.ended()).toList();

        List<HostLayout.NumaNode> numa =
                host.nodes().isEmpty() ? List.of(new HostLayout.NumaNode(0, host.online())) : host.nodes();
        List<Node> nodes = numa.stream()
                .filter(node -> !node.cpus().isEmpty())
                .map(node -> new Node(
                        node.id(),
                        node.cpus().stream()
                                .mapToObj(cpu -> cpu(cpu, devices, open))
                                .toList()))
                .toList();
        List<Row> processes = Stream.concat(
                        open.stream(),
                        host.bindings().stream().filter(BindingView::ended).limit(ENDED_SHOWN))
                .map(binding -> new Row(nameOf(binding), binding))
                .toList();
        List<String> notes = Stream.concat(
                        host.notes().stream(),
                        open.stream()
                                .filter(binding -> isOutsideItsAllotment(binding, devices))
                                .map(binding ->
                                        "%s runs on cores %s, and not on those allotted to %s. That happens when a container or taskset allows it only some of the host's CPUs."
                                                .formatted(
                                                        nameOf(binding),
                                                        binding.cpus(),
                                                        Words.naming("device", binding.devices()))))
                .toList();
        return new HostCard(host, nodes, devices, processes, notes);
    }

    private static boolean isOutsideItsAllotment(BindingView binding, List<AllottedDevice> devices) {
        CpuSet allotted = CpuSet.union(devices.stream()
                .filter(device -> uses(binding, device))
                .map(device -> device.slice().cpus()));
        return !allotted.isEmpty() && binding.cpus().stream().anyMatch(cpu -> !allotted.intersects(CpuSet.of(cpu)));
    }

    /** Containers on one host may each have a device 0, which only their addresses tell apart. */
    private static boolean uses(BindingView binding, AllottedDevice allotted) {
        String bus = allotted.device().bus();
        return (bus == null || binding.buses().isEmpty())
                ? binding.devices().contains(allotted.device().id())
                : binding.buses().contains(bus);
    }

    /** A process that runs outside its allotment gives its cores its own devices' colours. */
    private static Cpu cpu(int id, List<AllottedDevice> devices, List<BindingView> open) {
        CpuSet own = CpuSet.of(id);
        List<BindingView> here =
                open.stream().filter(binding -> binding.cpus().intersects(own)).toList();
        boolean displaced = here.stream().anyMatch(binding -> isOutsideItsAllotment(binding, devices));
        List<Integer> colours = IntStream.range(0, devices.size())
                .filter(at -> displaced
                        ? here.stream().anyMatch(binding -> uses(binding, devices.get(at)))
                        : devices.get(at).slice().cpus().intersects(own))
                .boxed()
                .toList();
        List<Integer> ids =
                colours.stream().map(at -> devices.get(at).device().id()).toList();
        boolean taken = !here.isEmpty();
        return new Cpu(
                colours,
                taken,
                "CPU %d: %s%s"
                        .formatted(
                                id, ids.isEmpty() ? "no device" : Words.naming("device", ids), taken ? ", bound" : ""));
    }

    /** The Python client names a binding by its pid namespace and its pid, which says nothing to a person. */
    private static String nameOf(BindingView binding) {
        String name = requireNonNullElse(binding.program(), binding.name().matches("\\d+-\\d+") ? "" : binding.name());
        return (name.isEmpty() ? "" : name + ", ") + "pid " + binding.pid()
                + (binding.container() == null ? "" : " in container " + binding.container());
    }
}

package dev.ballast.console;

import dev.ballast.binding.BindingView;
import dev.ballast.binding.HostView;
import dev.ballast.binding.topology.Allotment;
import dev.ballast.binding.topology.Device;
import dev.ballast.binding.topology.HostLayout;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A host, arranged for its picture and its table. */
public record HostCard(HostView host, List<Node> nodes, List<Row> rows) {
    /** A NUMA node's CPUs. */
    public record Node(int id, List<Cpu> cpus) {}

    /** A CPU, and the first device that has it. */
    public record Cpu(int id, @Nullable Integer device) {}

    /** A device, its cores and the processes that were bound to it. */
    public record Row(Device device, Allotment.Slice slice, List<BindingView> bindings) {}

    static HostCard of(HostView host) {
        Map<Integer, Integer> owners = new HashMap<>();
        host.allotment()
                .forEach(slice -> slice.cpus().stream().forEach(cpu -> owners.putIfAbsent(cpu, slice.device())));
        List<HostLayout.NumaNode> numa =
                host.nodes().isEmpty() ? List.of(new HostLayout.NumaNode(0, host.online())) : host.nodes();
        List<Node> nodes = numa.stream()
                .filter(node -> !node.cpus().isEmpty())
                .map(node -> new Node(
                        node.id(),
                        node.cpus().stream()
                                .mapToObj(cpu -> new Cpu(cpu, owners.get(cpu)))
                                .toList()))
                .toList();
        List<Row> rows = host.devices().stream()
                .flatMap(device -> host.allotment().stream()
                        .filter(slice -> slice.device() == device.id())
                        .map(slice -> new Row(
                                device,
                                slice,
                                host.bindings().stream()
                                        .filter(binding -> binding.devices().contains(device.id()))
                                        .toList())))
                .toList();
        return new HostCard(host, nodes, rows);
    }
}

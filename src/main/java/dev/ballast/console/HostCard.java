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
public record HostCard(HostView host, List<Node> nodes, List<AllottedDevice> devices, List<Row> processes) {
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
        CpuSet bound = CpuSet.union(open.stream().map(BindingView::cpus));
        List<HostLayout.NumaNode> numa =
                host.nodes().isEmpty() ? List.of(new HostLayout.NumaNode(0, host.online())) : host.nodes();
        List<Node> nodes = numa.stream()
                .filter(node -> !node.cpus().isEmpty())
                .map(node -> new Node(
                        node.id(),
                        node.cpus().stream()
                                .mapToObj(cpu -> cpu(cpu, devices, bound))
                                .toList()))
                .toList();
        List<Row> processes = Stream.concat(
                        open.stream(),
                        host.bindings().stream().filter(BindingView::ended).limit(ENDED_SHOWN))
                .map(binding -> new Row(nameOf(binding), binding))
                .toList();
        return new HostCard(host, nodes, devices, processes);
    }

    private static Cpu cpu(int id, List<AllottedDevice> devices, CpuSet bound) {
        CpuSet own = CpuSet.of(id);
        List<Integer> colours = IntStream.range(0, devices.size())
                .filter(at -> devices.get(at).slice().cpus().intersects(own))
                .boxed()
                .toList();
        List<Integer> ids =
                colours.stream().map(at -> devices.get(at).device().id()).toList();
        boolean taken = bound.intersects(own);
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

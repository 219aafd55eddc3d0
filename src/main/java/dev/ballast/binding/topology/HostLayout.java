package dev.ballast.binding.topology;

import static java.util.Objects.requireNonNullElse;

import io.swagger.v3.oas.annotations.media.Schema;
import jakarta.validation.Valid;
import jakarta.validation.constraints.Max;
import jakarta.validation.constraints.Min;
import jakarta.validation.constraints.NotNull;
import jakarta.validation.constraints.Size;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What sysfs says about a host. Only {@code online} is required. */
public record HostLayout(
        @Schema(description = "The CPUs that are online") @NotNull
        CpuSet online,

        @Size(max = 1024) List<@Valid NumaNode> nodes,

        @Schema(description = "The CPUs of each socket") @Size(max = CpuSet.LIMIT)
        List<CpuSet> sockets,

        @Schema(description = "The hyper-threads of each physical core") @Size(max = CpuSet.LIMIT)
        List<CpuSet> cores,

        @Schema(description = "The PCI functions. They show where devices sit, even those that a container hides")
        @Size(max = 16384)
        List<@Valid PciFunction> pci,

        @Schema(description = "AMD: the GPUs under class/kfd/kfd/topology/nodes") @Size(max = 1024)
        List<@Valid DriverNode> driverNodes) {

    /** A GPU as AMD's kernel driver lists it. The runtime counts GPUs in the order of these ids. */
    public record DriverNode(
            @Min(0) int id,
            @NotNull @Size(max = 32) String address,

            @Schema(description = "As ROCR_VISIBLE_DEVICES takes it") @Size(max = 32) @Nullable
            String uuid) {}

    /** It has no CPUs when it is only memory, as on a GH200. */
    public record NumaNode(
            @Min(0) @Max(1023) int id, @NotNull CpuSet cpus) {}

    public record PciFunction(
            @NotNull @Size(max = 32) String address,

            @Schema(description = "The vendor and device ids, as 0x10de:0x2330") @NotNull @Size(max = 32)
            String model,

            @Schema(description = "Its NUMA node, or -1 when that is unknown")
            int node) {}

    public HostLayout(
            CpuSet online,
            @Nullable List<NumaNode> nodes,
            @Nullable List<CpuSet> sockets,
            @Nullable List<CpuSet> cores,
            @Nullable List<PciFunction> pci) {
        this(online, nodes, sockets, cores, pci, null);
    }

    public HostLayout(
            CpuSet online,
            @Nullable List<NumaNode> nodes,
            @Nullable List<CpuSet> sockets,
            @Nullable List<CpuSet> cores,
            @Nullable List<PciFunction> pci,
            @Nullable List<DriverNode> driverNodes) {
        this.driverNodes = requireNonNullElse(driverNodes, List.of());
        this.online = online;
        this.nodes = nodes == null
                ? List.of()
                : nodes.stream().sorted(Comparator.comparingInt(NumaNode::id)).toList();
        this.sockets = requireNonNullElse(sockets, List.of());
        this.cores = requireNonNullElse(cores, List.of());
        this.pci = requireNonNullElse(pci, List.of());
    }

    /** The online CPUs of these nodes. */
    CpuSet cpusOf(Collection<Integer> nodeIds) {
        return CpuSet.union(nodes.stream()
                        .filter(node -> nodeIds.contains(node.id()))
                        .map(NumaNode::cpus))
                .and(online);
    }

    List<Integer> nodesOf(CpuSet cpus) {
        return nodes.stream()
                .filter(node -> node.cpus().intersects(cpus))
                .map(NumaNode::id)
                .toList();
    }

    /** These CPUs grouped into physical cores, node by node. A CPU that no core lists is a core by itself. */
    List<CpuSet> coresIn(CpuSet cpus) {
        List<CpuSet> found = new ArrayList<>();
        CpuSet left = cpus;
        for (CpuSet core : cores) {
            if (core.intersects(left)) {
                found.add(core.and(left));
                left = left.without(core);
            }
        }
        left.stream().mapToObj(CpuSet::of).forEach(found::add);
        int[] nodeOf = new int[CpuSet.LIMIT];
        nodes.forEach(node -> node.cpus().stream().forEach(cpu -> nodeOf[cpu] = node.id()));
        found.sort(
                Comparator.comparingInt((CpuSet core) -> nodeOf[core.first()]).thenComparingInt(CpuSet::first));
        return found;
    }
}

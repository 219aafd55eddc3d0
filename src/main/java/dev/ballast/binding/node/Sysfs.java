package dev.ballast.binding.node;

import dev.ballast.binding.topology.CpuSet;
import dev.ballast.binding.topology.HostLayout;
import dev.ballast.binding.topology.HostLayout.DriverNode;
import dev.ballast.binding.topology.HostLayout.NumaNode;
import dev.ballast.binding.topology.HostLayout.PciFunction;
import dev.ballast.platform.Refusal;
import java.math.BigInteger;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The host's layout and cpusets, from a tree that is normally /sys. */
public record Sysfs(Path root) {

    public HostLayout layout() {
        Path cpus = root.resolve("devices/system/cpu");
        Path nodes = root.resolve("devices/system/node");
        CpuSet online = cpuList(cpus.resolve("online"));
        if (online.isEmpty()) {
            throw Refusal.invalid(
                    "%s is missing or empty; binding needs Linux, with its sysfs at --sysfs", cpus.resolve("online"));
        }
        return new HostLayout(
                online,
                KernelFiles.numbered(nodes, "node").stream()
                        .map(id -> new NumaNode(id, cpuList(nodes.resolve("node" + id + "/cpulist"))))
                        .toList(),
                siblings(cpus, online, "core_siblings_list"),
                siblings(cpus, online, "thread_siblings_list"),
                KernelFiles.list(root.resolve("bus/pci/devices")).stream()
                        .map(Sysfs::function)
                        .toList(),
                driverNodes());
    }

    /** CPUs are among AMD's nodes too, and a container cannot read those of the GPUs that it hides. */
    private List<DriverNode> driverNodes() {
        Path folder = root.resolve("class/kfd/kfd/topology/nodes");
        List<DriverNode> gpus = new ArrayList<>();
        for (int id : KernelFiles.numbered(folder, "")) {
            String properties = KernelFiles.read(folder.resolve(id + "/properties"));
            long location = property(properties, "location_id");
            long uniqueId = property(properties, "unique_id");
            if (property(properties, "simd_count") > 0) {
                String address = "%04x:%02x:%02x.%x"
                        .formatted(
                                property(properties, "domain"),
                                location >> 8 & 0xff,
                                location >> 3 & 0x1f,
                                location & 7);
                gpus.add(new DriverNode(id, address, uniqueId == 0 ? null : "GPU-%016x".formatted(uniqueId)));
            }
        }
        return gpus;
    }

    private static long property(String properties, String name) {
        Matcher line = Pattern.compile("(?m)^" + name + " (\\d+)$").matcher(properties);
        return line.find() ? new BigInteger(line.group(1)).longValue() : 0;
    }

    /**
     * The CPUs that a process's control group allows, given its /proc/PID/cgroup. Its present mask would not do: an
     * earlier binding has narrowed that.
     */
    Optional<CpuSet> cpuset(String cgroups) {
        List<String[]> entries = cgroups.lines()
                .map(line -> line.split(":", 3))
                .filter(entry -> entry.length == 3)
                .toList();
        Stream<CpuSet> version1 = entries.stream()
                .filter(entry -> List.of(entry[1].split(",", -1)).contains("cpuset"))
                .flatMap(entry -> upwards(root.resolve("fs/cgroup/" + entry[1]), entry[2], "cpuset.effective_cpus"));
        Stream<CpuSet> version2 = entries.stream()
                .filter(entry -> entry[1].isEmpty())
                .flatMap(entry -> upwards(root.resolve("fs/cgroup"), entry[2], "cpuset.cpus.effective"));
        return Stream.concat(version1, version2).filter(cpus -> !cpus.isEmpty()).findFirst();
    }

    /** A group without the controller has its parent's CPUs, and a container sees its own group as the root. */
    private static Stream<CpuSet> upwards(Path mount, String group, String file) {
        Path top = mount.toAbsolutePath().normalize();
        return Stream.iterate(
                        Path.of(top + group).normalize(),
                        folder -> folder != null && folder.startsWith(top),
                        Path::getParent)
                .map(folder -> cpuList(folder.resolve(file)));
    }

    private static List<CpuSet> siblings(Path cpus, CpuSet online, String file) {
        return online.stream()
                .mapToObj(cpu -> cpuList(cpus.resolve("cpu" + cpu + "/topology/" + file)))
                .filter(set -> !set.isEmpty())
                .distinct()
                .toList();
    }

    private static PciFunction function(Path folder) {
        String node = KernelFiles.read(folder.resolve("numa_node"));
        return new PciFunction(
                folder.getFileName().toString(),
                KernelFiles.read(folder.resolve("vendor")) + ":" + KernelFiles.read(folder.resolve("device")),
                node.matches("\\d{1,9}") ? Integer.parseInt(node) : -1);
    }

    private static CpuSet cpuList(Path file) {
        return CpuSet.parse(KernelFiles.read(file));
    }
}

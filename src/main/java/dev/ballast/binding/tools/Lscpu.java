package dev.ballast.binding.tools;

import dev.ballast.binding.topology.CpuSet;
import dev.ballast.binding.topology.HostLayout;
import dev.ballast.binding.topology.HostLayout.NumaNode;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** The NUMA nodes in a saved output of {@code lscpu}, in any language. It stands in for the sysfs of another host. */
public final class Lscpu {
    /** What an allotment from this layout cannot know. */
    public static final String CAVEAT =
            "lscpu does not say which CPUs are hyper-threads of one core, so each counts as a core";

    private static final Pattern NODE = Pattern.compile(
            "^\\s*+[^\\d:]{0,40}NUMA[^\\d:]{0,20}(\\d{1,3})[^\\d:\uFF1A]{0,20}[:\uFF1A]([\\d\\s,-]*+)$");
    private static final Pattern SOCKETS = Pattern.compile("^\\s*+Socket\\(s\\):\\s*+([1-9]\\d{0,2})");

    private Lscpu() {}

    /** Empty when the output is not lscpu's. */
    public static Optional<HostLayout> read(String output) {
        List<NumaNode> nodes = new ArrayList<>();
        int sockets = 0;
        for (String line : Text.of(output).lines()) {
            Matcher node = NODE.matcher(line);
            Matcher count = SOCKETS.matcher(line);
            if (node.matches()) {
                nodes.add(new NumaNode(Integer.parseInt(node.group(1)), CpuSet.parse(node.group(2))));
            } else if (count.find()) {
                sockets = Integer.parseInt(count.group(1));
            }
        }
        List<CpuSet> withCpus = nodes.stream()
                .map(NumaNode::cpus)
                .filter(cpus -> !cpus.isEmpty())
                .toList();
        return withCpus.isEmpty()
                ? Optional.empty()
                : Optional.of(
                        new HostLayout(CpuSet.union(withCpus.stream()), nodes, group(withCpus, sockets), null, null));
    }

    /** Firmware numbers the nodes socket by socket. */
    private static List<CpuSet> group(List<CpuSet> nodes, int sockets) {
        if (sockets == 0 || nodes.size() % sockets != 0) {
            return List.of();
        }
        int each = nodes.size() / sockets;
        return IntStream.range(0, sockets)
                .mapToObj(socket -> CpuSet.union(nodes.subList(socket * each, (socket + 1) * each).stream()))
                .toList();
    }
}

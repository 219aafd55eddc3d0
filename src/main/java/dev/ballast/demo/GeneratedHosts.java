package dev.ballast.demo;

import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Two-socket hosts with eight accelerators, whose processes start one after another. On the second, devices share their cores. */
final class GeneratedHosts implements Actor {
    private static final int HOSTS = 2;
    private static final int DEVICES = 8;
    private static final int CORES_PER_NODE = 24;

    private final DemoApi api;

    GeneratedHosts(DemoApi api) {
        this.api = api;
    }

    @Override
    public void setUp() {
        List<Map<String, ?>> nodes = IntStream.range(0, DEVICES)
                .<Map<String, ?>>mapToObj(node -> Map.of("id", node, "cpus", cpusOf(node)))
                .toList();
        Map<String, ?> layout = Map.of("online", "0-191", "sockets", List.of("0-95", "96-191"), "nodes", nodes);
        IntStream.range(0, HOSTS)
                .forEach(host -> api.put(
                        host(host),
                        Map.of(
                                "outputs",
                                List.of(topologyTable()),
                                "layout",
                                layout,
                                "mode",
                                host == 0 ? "EXCLUSIVE" : "SHARED")));
    }

    @Override
    public void act(int second) {
        if (second % 3 == 0) {
            int device = second / 3 / HOSTS % DEVICES;
            String host = host(second / 3 % HOSTS);
            api.put(
                    host + "/bindings/rank-" + device,
                    Map.of(
                            "pid",
                            4000 + second,
                            "program",
                            "python train.py",
                            "job",
                            "demo-training",
                            "devices",
                            List.of(device),
                            "cpus",
                            api.get(host).at("/allotment/" + device + "/cpus").asString()));
        }
    }

    /** In the layout of {@code npu-smi info -t topo}. Each pair of devices hangs on an even node. */
    private static String topologyTable() {
        StringBuilder table = new StringBuilder("      ");
        IntStream.range(0, DEVICES)
                .forEach(device -> table.append("NPU").append(device).append("  "));
        table.append("CPU Affinity\n");
        for (int device = 0; device < DEVICES; device++) {
            table.append("NPU%d  %sX     %s%s\n"
                    .formatted(
                            device,
                            "HCCS  ".repeat(device),
                            "HCCS  ".repeat(DEVICES - 1 - device),
                            cpusOf(device / 2 * 2)));
        }
        return table.toString();
    }

    private static String cpusOf(int node) {
        return node * CORES_PER_NODE + "-" + ((node + 1) * CORES_PER_NODE - 1);
    }

    private static String host(int number) {
        return "/hosts/demo-host-" + number;
    }
}

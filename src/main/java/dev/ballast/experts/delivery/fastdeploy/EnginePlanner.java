package dev.ballast.experts.delivery.fastdeploy;

import dev.ballast.experts.planner.Shape;
import dev.ballast.platform.Refusal;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Foresees the placement that FastDeploy's own planner makes: it treats each expert as a group and eight ranks as a
 * node, and may put an expert twice on a rank. It can break ties otherwise, so the real plan is always read back.
 */
final class EnginePlanner {
    private static final int RANKS_PER_NODE = 8;

    private final Shape shape;
    private final int nodes;
    private final boolean intraNode;

    /** One slot's worth of an expert. */
    private record Copy(int expert, double load) {}

    EnginePlanner(Shape shape, boolean intraNode) {
        this.shape = shape;
        this.nodes = nodesOf(shape);
        this.intraNode = intraNode;
        requireWorkable(shape, intraNode);
    }

    /** Refuses what FastDeploy's planner asserts against, which ends the thread that runs its rounds. */
    static void requireWorkable(Shape shape, boolean intraNode) {
        int nodes = nodesOf(shape);
        if ((intraNode || shape.experts() % nodes == 0) && shape.ranks() % nodes != 0) {
            throw Refusal.invalid(
                    "FastDeploy's planner would split %d ranks among %d nodes, and fail", shape.ranks(), nodes);
        }
        int slotsPerNode = shape.slots() / nodes;
        // The slots are a multiple of it, so this covers the spare ones too.
        if (intraNode && shape.experts() % slotsPerNode != 0) {
            throw Refusal.invalid(
                    "FastDeploy's balance_intra_node needs the experts to fill whole nodes, and %d experts in nodes of %d"
                            + " slots would stop its balancing until a restart; use its default strategy",
                    shape.experts(), slotsPerNode);
        }
    }

    private static int nodesOf(Shape shape) {
        return Math.max(1, shape.ranks() / RANKS_PER_NODE);
    }

    int[][] plan(long[][] loads) {
        return Stream.of(loads)
                .map(row -> planLayer(row).mapToInt(Copy::expert).toArray())
                .toArray(int[][]::new);
    }

    private Stream<Copy> planLayer(long[] loads) {
        List<Copy> experts = IntStream.range(0, loads.length)
                .mapToObj(expert -> new Copy(expert, (double) loads[expert]))
                .toList();
        int slotsPerNode = shape.slots() / nodes;
        if (intraNode) {
            List<Copy> copies = replicate(experts, shape.slots());
            return IntStream.range(0, nodes)
                    .boxed()
                    .flatMap(node -> ontoRanks(copies.subList(node * slotsPerNode, (node + 1) * slotsPerNode)));
        }
        if (experts.size() % nodes != 0) {
            return replicate(experts, shape.slots()).stream();
        }
        return pack(experts, nodes).stream().flatMap(node -> ontoRanks(replicate(node, slotsPerNode)));
    }

    private Stream<Copy> ontoRanks(List<Copy> node) {
        return pack(node, shape.ranks() / nodes).stream().flatMap(List::stream);
    }

    /** The originals, then one more copy at a time of the expert with the most load for each copy. */
    private static List<Copy> replicate(List<Copy> experts, int slots) {
        int[] copies = new int[experts.size()];
        Arrays.fill(copies, 1);
        PriorityQueue<Integer> hottest = new PriorityQueue<>(
                Comparator.comparingDouble((Integer at) -> -experts.get(at).load() / copies[at])
                        .thenComparing(at -> at));
        List<Integer> order =
                new ArrayList<>(IntStream.range(0, copies.length).boxed().toList());
        hottest.addAll(order);
        while (order.size() < slots) {
            int at = hottest.remove();
            copies[at]++;
            order.add(at);
            hottest.add(at);
        }
        return order.stream()
                .map(at -> new Copy(experts.get(at).expert(), experts.get(at).load() / copies[at]))
                .toList();
    }

    /** Heaviest first, each to the lightest bin that has room. */
    private static List<List<Copy>> pack(List<Copy> items, int binCount) {
        if (items.size() == binCount) {
            return items.stream().map(List::of).toList();
        }
        List<List<Copy>> bins =
                Stream.<List<Copy>>generate(ArrayList::new).limit(binCount).toList();
        double[] weights = new double[binCount];
        PriorityQueue<Integer> open = new PriorityQueue<>(
                Comparator.comparingDouble((Integer bin) -> weights[bin]).thenComparing(bin -> bin));
        IntStream.range(0, binCount).forEach(open::add);
        for (Copy item : items.stream()
                .sorted(Comparator.comparingDouble(copy -> -copy.load()))
                .toList()) {
            int bin = open.remove();
            bins.get(bin).add(item);
            weights[bin] += item.load();
            if (bins.get(bin).size() < items.size() / binCount) {
                open.add(bin);
            }
        }
        return bins;
    }
}

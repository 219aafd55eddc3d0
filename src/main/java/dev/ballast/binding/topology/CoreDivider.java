package dev.ballast.binding.topology;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Comparator;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;

/**
 * Deals cores to takers, each from its own pool where it can. Every taker gets at least one core, and no core goes to
 * two takers unless there are fewer cores than takers.
 */
final class CoreDivider {
    private final List<CpuSet> pools;

    /** The cores, grouped by the takers that are near them. The least contested go first, so that the rest can even out. */
    private final List<Map.Entry<BitSet, List<CpuSet>>> groups;

    /** Takers that their own pool cannot feed, which therefore take cores from anywhere. */
    private final BitSet roaming = new BitSet();

    private CoreDivider(List<CpuSet> cores, List<CpuSet> pools) {
        this.pools = pools;
        Map<BitSet, List<CpuSet>> byTakers = new LinkedHashMap<>();
        for (CpuSet core : cores) {
            BitSet near = takersWhere(taker -> pools.get(taker).intersects(core));
            byTakers.computeIfAbsent(near, key -> new ArrayList<>()).add(core);
        }
        this.groups = byTakers.entrySet().stream()
                .sorted(Comparator.comparingInt(group -> group.getKey().cardinality()))
                .toList();
    }

    /** One slice for each pool, in their order. */
    static List<CpuSet> deal(List<CpuSet> cores, List<CpuSet> pools) {
        CoreDivider divider = new CoreDivider(cores, pools);
        CpuSet[] slices = divider.dealOnce();
        while (divider.letStarvedRoam(slices)) {
            slices = divider.dealOnce();
        }
        int turn = 0;
        for (int taker = 0; taker < slices.length; taker++) {
            if (slices[taker].isEmpty()) {
                List<CpuSet> near =
                        cores.stream().filter(pools.get(taker)::intersects).toList();
                List<CpuSet> choices = near.isEmpty() ? cores : near;
                slices[taker] = choices.get(turn++ % choices.size());
            }
        }
        return List.of(slices);
    }

    private boolean letStarvedRoam(CpuSet[] slices) {
        BitSet starved = takersWhere(taker -> slices[taker].isEmpty() && !roaming.get(taker));
        roaming.or(starved);
        return !starved.isEmpty();
    }

    private CpuSet[] dealOnce() {
        CpuSet[] slices = new CpuSet[pools.size()];
        Arrays.fill(slices, CpuSet.EMPTY);
        int[] held = new int[pools.size()];
        for (Map.Entry<BitSet, List<CpuSet>> group : groups) {
            int[] before = held.clone();
            countOut(group.getValue().size(), group.getKey(), held);
            // Runs of neighbouring cores, which share caches and a node.
            Iterator<CpuSet> cores = group.getValue().iterator();
            for (int taker = 0; taker < held.length; taker++) {
                for (int core = before[taker]; core < held[taker]; core++) {
                    slices[taker] = slices[taker].or(cores.next());
                }
            }
        }
        return slices;
    }

    /** Each core counts for the taker that holds the fewest, and a near one wins a tie. */
    private void countOut(int cores, BitSet near, int[] held) {
        PriorityQueue<Integer> takers = new PriorityQueue<>(Comparator.comparingInt((Integer taker) -> held[taker])
                .thenComparing(taker -> !near.get(taker))
                .thenComparingInt(taker -> taker));
        takersWhere(taker -> near.get(taker) || roaming.get(taker)).stream().forEach(takers::add);
        for (int core = 0; core < cores && !takers.isEmpty(); core++) {
            int poorest = takers.remove();
            held[poorest]++;
            takers.add(poorest);
        }
    }

    private BitSet takersWhere(IntPredicate test) {
        BitSet takers = new BitSet();
        IntStream.range(0, pools.size()).filter(test).forEach(takers::set);
        return takers;
    }
}

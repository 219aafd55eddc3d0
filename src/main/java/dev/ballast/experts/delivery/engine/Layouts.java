package dev.ballast.experts.delivery.engine;

import dev.ballast.experts.planner.DispatchTable;
import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.rules.ExpertSettings;
import dev.ballast.experts.rules.Placement;
import dev.ballast.experts.rules.RankSet;
import java.util.Arrays;
import java.util.BitSet;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** What can be told from the placement that an engine reports. The order of a rank's slots is the engine's affair. */
final class Layouts {
    private Layouts() {}

    /** False when its ranks have changed or an expert is lost, so that it needs a plan whatever that gains. */
    static boolean canServe(Placement held, RankSet target, ExpertSettings settings) {
        if (!target.equals(held.rankSet())) {
            return false;
        }
        for (int[] row : settings.moeRows(held.living())) {
            BitSet experts = new BitSet();
            IntStream.of(row).filter(expert -> expert != Placements.EMPTY).forEach(experts::set);
            if (experts.cardinality() < settings.experts()) {
                return false;
            }
        }
        int layer = settings.moeLayers()[0];
        return target.aliveRanks().allMatch(rank -> sorted(held.slotsOf(layer, rank)).length > 0);
    }

    /** Engines start with the same row in every layer, which no balancer would give. */
    static boolean isStartUp(Placement held, ExpertSettings settings) {
        int[][] rows = settings.moeRows(held.experts());
        return Stream.of(rows).allMatch(row -> Arrays.equals(row, rows[0]));
    }

    /** The layers in which some living rank has other experts than {@code planned}. */
    static long layersUnlike(Placement held, Placement planned, ExpertSettings settings) {
        return IntStream.of(settings.moeLayers())
                .filter(layer -> !Arrays.equals(held.experts()[layer], planned.experts()[layer]))
                .filter(layer -> planned.rankSet()
                        .aliveRanks()
                        .anyMatch(rank -> !Arrays.equals(
                                sorted(held.slotsOf(layer, rank)), sorted(planned.slotsOf(layer, rank)))))
                .count();
    }

    /** {@code held} with the table of a placement that it is like. Each entry follows its expert within its rank. */
    static Placement withTableOf(Placement held, Placement planned) {
        DispatchTable table = planned.table();
        if (table == null || !held.rankSet().equals(planned.rankSet())) {
            return held;
        }
        int[][][] slots = table.slots().clone();
        int width = held.shape().slotsPerRank();
        for (int layer = 0; layer < slots.length; layer++) {
            int[] row = held.experts()[layer];
            int[][] before = slots[layer];
            if (!Arrays.equals(row, planned.experts()[layer])) {
                slots[layer] = new int[before.length][];
                Arrays.setAll(
                        slots[layer],
                        expert -> IntStream.of(before[expert])
                                .map(slot -> IntStream.range(slot - slot % width, slot - slot % width + width)
                                        .filter(beside -> row[beside] == expert)
                                        .findFirst()
                                        .orElse(slot))
                                .toArray());
            }
        }
        return new Placement(held.rankSet(), held.experts(), new DispatchTable(slots));
    }

    private static int[] sorted(int[] slots) {
        return IntStream.of(slots)
                .filter(expert -> expert != Placements.EMPTY)
                .sorted()
                .toArray();
    }
}

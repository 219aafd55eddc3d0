package dev.ballast.experts.rules.ranks;

import dev.ballast.experts.planner.DispatchTable;
import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.Placement;
import dev.ballast.experts.rules.rearrangement.RearrangementPlan;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The parts of the instructions that all ranks share, worked out once. */
public final class Assignments {
    private final Placement target;
    private final Transfers transfers;
    private final BitSet changedLayers = new BitSet();

    /** By layer: the expert-to-slot map. */
    private final SortedMap<Integer, int[][]> routes = new TreeMap<>();

    private Assignments(Placement from, Placement target, Transfers transfers, int[] layers) {
        this.target = target;
        this.transfers = transfers;
        for (int layer : layers) {
            routes.put(
                    layer,
                    Placements.slotsByExpert(
                            target.experts()[layer], target.shape().experts()));
            changedLayers.set(layer, from.differsIn(layer, target));
        }
    }

    /** {@code current} says which ranks hold the placement that the plan starts from. */
    public static Assignments of(RearrangementPlan plan, int[] layers, IntPredicate current) {
        return new Assignments(
                plan.from(), plan.to(), Transfers.between(plan.from(), plan.to(), layers, current), layers);
    }

    /** A rank's whole live placement, from the ranks that are {@code current} or else from disk. */
    public static Instruction wholePlacement(ExpertJob job, int rank, IntPredicate current) {
        Placement live = job.live();
        int[] layers = job.settings().moeLayers();
        Assignments whole = new Assignments(live, live, Transfers.restoring(live, layers, rank, current), layers);
        return new Instruction(null, Instruction.Action.NONE, job.liveVersion(), null, null, whole.forRank(rank, true));
    }

    public Transfers transfers() {
        return transfers;
    }

    /** All layers, or only those that change or from which the rank sends. */
    public List<Instruction.LayerAssignment> forRank(int rank, boolean allLayers) {
        List<Instruction.LayerAssignment> parts = new ArrayList<>();
        routes.forEach((layer, expertSlots) -> {
            List<Send> sends = transfers.sendsOf(layer, rank);
            if (allLayers || changedLayers.get(layer) || !sends.isEmpty()) {
                parts.add(new Instruction.LayerAssignment(
                        layer,
                        target.slotsOf(layer, rank),
                        transfers.fetchesOf(layer, rank),
                        sends,
                        expertSlots,
                        tableOf(layer, rank)));
            }
        });
        return parts;
    }

    private int @Nullable [] tableOf(int layer, int rank) {
        DispatchTable table = target.table();
        return table == null || rank >= target.shape().ranks()
                ? null
                : IntStream.range(0, target.shape().experts())
                        .map(expert -> table.slot(layer, rank, expert))
                        .toArray();
    }
}

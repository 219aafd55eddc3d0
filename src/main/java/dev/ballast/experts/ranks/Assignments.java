package dev.ballast.experts.ranks;

import dev.ballast.experts.changes.Draft;
import dev.ballast.experts.changes.Transfers;
import dev.ballast.experts.model.ExpertSettings;
import dev.ballast.experts.model.Layout;
import dev.ballast.experts.planner.Placements;
import java.util.Arrays;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;

/** The parts of a change that all ranks' instructions share, worked out once. */
final class Assignments {
    private final Layout target;
    private final Transfers transfers;

    /** The expert-to-slot map of each layer that is to be sent. */
    private final SortedMap<Integer, int[][]> routes = new TreeMap<>();

    private Assignments(Layout target, Transfers transfers, IntStream layers) {
        this.target = target;
        this.transfers = transfers;
        layers.forEach(layer -> routes.put(
                layer,
                Placements.slotsByExpert(
                        target.placement()[layer], target.shape().experts())));
    }

    static Assignments ofChange(ExpertSettings settings, Draft draft) {
        IntStream changed = Arrays.stream(settings.moeLayers())
                .filter(layer -> !Arrays.equals(
                        draft.from().placement()[layer], draft.to().placement()[layer]));
        return new Assignments(draft.to(), Transfers.between(draft.from(), draft.to()), changed);
    }

    static Assignments restoring(ExpertSettings settings, Layout live, int rank, IntPredicate upToDate) {
        return new Assignments(live, Transfers.restoring(live, rank, upToDate), Arrays.stream(settings.moeLayers()));
    }

    List<Instruction.LayerAssignment> of(int rank) {
        return routes.entrySet().stream()
                .map(route -> new Instruction.LayerAssignment(
                        route.getKey(),
                        target.slotsOf(route.getKey(), rank),
                        transfers.of(route.getKey(), rank),
                        route.getValue()))
                .toList();
    }
}

package dev.ballast.experts.planner;

import dev.ballast.platform.Refusal;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** Plans placements. The same request gives the same plan on any number of threads, and a planner can be shared. */
public final class Planner {
    /** The slots that the spare-slot curve adds to each rank. */
    private static final int[] MORE_SLOTS = {0, 1, 2, 3, 4, 6, 8};

    private final int threads;

    public Planner(int threads) {
        if (threads < 1) {
            throw Refusal.invalid("threads is %d, but must be 1 or more", threads);
        }
        this.threads = threads;
    }

    public Plan plan(PlanRequest request) {
        return new Planning(request, threads).plan();
    }

    /** What memory buys: fresh plans for the request's slots, the fewest that hold the model, and several more. */
    public List<SparePoint> spareSlotCurve(PlanRequest request) {
        Shape shape = request.shape();
        Set<Integer> dead = new TreeSet<>(request.deadRanks()).headSet(shape.ranks());
        int alive = shape.ranks() - dead.size();
        int fewest = (shape.experts() + alive - 1) / alive;
        Set<Integer> sizes = new TreeSet<>(List.of(shape.slotsPerRank(), shape.slotsPerRank() + 1));
        for (int more : MORE_SLOTS) {
            sizes.add(fewest + more);
        }
        List<SparePoint> curve = new ArrayList<>();
        for (int size : sizes) {
            Shape resized = withSlots(shape, size * shape.ranks());
            if (resized != null) {
                Plan plan = plan(PlanRequest.of(resized, request.loads())
                        .withDeadRanks(dead)
                        .withDispatch(request.dispatch()));
                curve.add(new SparePoint(resized.slots(), plan.balance()));
            }
        }
        return List.copyOf(curve);
    }

    private static @Nullable Shape withSlots(Shape shape, int slots) {
        try {
            return new Shape(shape.layers(), shape.experts(), shape.ranks(), slots, shape.nodes(), shape.groups());
        } catch (Refusal impossible) {
            return null;
        }
    }
}

package dev.ballast.experts.observed;

import dev.ballast.experts.changes.Draft;
import dev.ballast.experts.model.ExpertJob;
import dev.ballast.experts.model.Layout;
import dev.ballast.experts.model.MindieSettings;
import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.Plan;
import dev.ballast.experts.planner.Planner;
import dev.ballast.experts.planner.Policy;
import dev.ballast.experts.planner.mindie.LayerPlan;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;

/** Plans some of a job's layers, one by one, and gathers those that change into one draft. */
final class LayerDraft {
    private static final Planner PLANNER = new Planner(1);

    private final ExpertJob job;
    private final Layout live;
    private final int[][] from;
    private final int[][] to;
    private final long[][] loads;
    private final List<WatchedLayer> changed = new ArrayList<>();
    private int movesLeft;
    private long planningNanos;

    LayerDraft(ExpertJob job, Layout live) {
        this.job = job;
        this.live = live;
        this.from = live.placement().clone();
        this.to = live.placement().clone();
        this.loads = new long[from.length][live.shape().experts()];
        this.movesLeft = Objects.requireNonNullElse(job.settings().maxMoves(), Integer.MAX_VALUE);
    }

    /** Takes the layer in if its plan gains enough. One that has lost an expert is repaired whatever that gains. */
    void consider(WatchedLayer layer, double minGain) {
        long start = System.nanoTime();
        boolean broken = !layer.lostExperts().isEmpty();
        // MindIE-SD's ranks do not check that they switch to the same plan, so one that may be staged is offered again.
        int[] staged = job.settings().mindie() == null ? null : layer.target();
        LayerPlan plan = staged == null ? plan(layer) : new LayerPlan(staged, 1);
        planningNanos += System.nanoTime() - start;
        int moves = Placements.moves(
                new int[][] {layer.held()},
                new int[][] {plan.row()},
                live.shape().slotsPerRank());
        boolean pays = plan.gain() >= minGain && moves <= movesLeft;
        if (broken || (pays && !Rows.agree(live.shape().ranks(), layer.held(), plan.row()))) {
            from[layer.number()] = layer.held().clone();
            to[layer.number()] = plan.row();
            loads[layer.number()] = layer.demand();
            movesLeft = Math.max(0, movesLeft - moves);
            changed.add(layer);
        }
    }

    List<WatchedLayer> changed() {
        return changed;
    }

    /** Its loads, and so its balances, are those of the layers that change. Without any they are {@code otherwise}. */
    Draft draft(Supplier<long[][]> otherwise) {
        Draft draft = Draft.between(
                new Layout(live.topology(), from),
                new Layout(live.topology(), to),
                changed.isEmpty() ? otherwise.get() : loads);
        return new Draft(
                draft.loads(), draft.from(), draft.to(), draft.figures(), List.of(), Duration.ofNanos(planningNanos));
    }

    private LayerPlan plan(WatchedLayer layer) {
        MindieSettings mindie = job.settings().mindie();
        if (mindie != null) {
            return mindie.planner(live.shape()).plan(layer.traffic(), layer.held());
        }
        Plan plan = PLANNER.plan(Policy.request(
                        Rows.oneLayer(live.shape()),
                        Collections.singletonList(new long[][] {layer.demand()}),
                        new int[][] {layer.held()},
                        job.startsAfresh())
                .withMaxMoves(movesLeft));
        return new LayerPlan(plan.placement()[0], plan.balance() - plan.balanceBefore());
    }
}

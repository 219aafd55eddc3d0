package dev.ballast.experts.delivery.observed;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.Plan;
import dev.ballast.experts.planner.Planner;
import dev.ballast.experts.planner.Policy;
import dev.ballast.experts.planner.Shape;
import dev.ballast.experts.planner.mindie.LayerPlan;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.ExpertSettings;
import dev.ballast.experts.rules.MindieSettings;
import dev.ballast.experts.rules.Placement;
import dev.ballast.experts.rules.planning.Proposal;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** Plans some of a job's layers one by one, from copies of them, so that it needs no lock. */
final class LayerPlanner {
    private static final Planner PLANNER = new Planner(1);

    /** One layer's plan, with the experts that its ranks held and the tokens that it was made from. */
    record Planned(int layer, int[] from, int[] to, long[] loads) {}

    private final ExpertSettings settings;
    private final Shape shape;
    private final boolean afresh;
    private final List<ObservedLayer> layers;

    LayerPlanner(ExpertJob job, List<ObservedLayer> layers) {
        this.settings = job.settings();
        this.shape = job.rankSet().shape();
        this.afresh = job.startsAfresh();
        this.layers = layers.stream().map(ObservedLayer::copyForPlanning).toList();
    }

    /** The layers whose plans gain enough. One that has lost an expert is repaired whatever that gains. */
    List<Planned> plan(double minGain) {
        List<Planned> changed = new ArrayList<>();
        int movesLeft = requireNonNullElse(settings.maxMoves(), Integer.MAX_VALUE);
        for (ObservedLayer layer : layers) {
            LayerPlan plan = plan(layer, movesLeft);
            int moves = Placements.moves(new int[][] {layer.held()}, new int[][] {plan.row()}, shape.slotsPerRank());
            boolean pays = plan.gain() >= minGain
                    && moves <= movesLeft
                    && !PlacementRows.agree(shape.ranks(), layer.held(), plan.row());
            if (pays || !layer.lostExperts().isEmpty()) {
                changed.add(new Planned(layer.number(), layer.held(), plan.row(), layer.demand()));
                movesLeft = Math.max(0, movesLeft - moves);
            }
        }
        return changed;
    }

    /** Its loads, and so its balances, are those of the layers that change. */
    Proposal proposal(Placement live, List<Planned> changed) {
        int[][] from = live.experts().clone();
        int[][] to = live.experts().clone();
        long[][] loads = new long[from.length][shape.experts()];
        for (Planned planned : changed) {
            from[planned.layer()] = planned.from();
            to[planned.layer()] = planned.to();
            loads[planned.layer()] = planned.loads();
        }
        return Proposal.between(
                settings.serving(), new Placement(live.rankSet(), from), new Placement(live.rankSet(), to), loads);
    }

    private LayerPlan plan(ObservedLayer layer, int movesLeft) {
        MindieSettings mindie = settings.mindie();
        if (mindie != null) {
            // MindIE-SD's ranks do not check that they switch to the same plan, so one that may be staged is offered
            // again.
            int[] staged = layer.target();
            return staged == null
                    ? mindie.planner(shape).plan(layer.traffic(), layer.held())
                    : new LayerPlan(staged, 1);
        }
        Plan plan = PLANNER.plan(settings.limit(Policy.request(
                        PlacementRows.oneLayer(shape),
                        Collections.singletonList(new long[][] {layer.demand()}),
                        new int[][] {layer.held()},
                        afresh))
                .withDispatch(settings.dispatch())
                .withMaxMoves(movesLeft));
        return new LayerPlan(plan.placement()[0], plan.balance() - plan.balanceBefore());
    }
}

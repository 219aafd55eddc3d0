package dev.ballast.experts.rules.planning;

import dev.ballast.experts.planner.Bound;
import dev.ballast.experts.rules.Placement;
import dev.ballast.experts.rules.Serving;
import dev.ballast.experts.rules.ranks.Transfers;
import dev.ballast.experts.rules.rearrangement.Figures;
import dev.ballast.experts.rules.rearrangement.RearrangementPlan;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A rearrangement that has been worked out, and is not yet stored. */
public record Proposal(RearrangementPlan plan, Figures figures, Duration planningTime) {
    /** For a placement that did not come from Ballast's planner. */
    public static Proposal between(Serving serving, Placement from, Placement to, long[][] loads) {
        RearrangementPlan plan = new RearrangementPlan(loads, from, to, List.of());
        return of(
                serving, plan, serving.score(from, loads, null), serving.score(to, loads, null), null, null, List.of());
    }

    static Proposal of(
            Serving serving,
            RearrangementPlan plan,
            Serving.Score before,
            Serving.Score after,
            @Nullable Double stepGain,
            @Nullable Bound bound,
            List<String> notes) {
        Transfers transfers =
                Transfers.between(plan.from(), plan.to(), serving.settings().moeLayers(), rank -> true);
        Figures figures = new Figures(
                before.balance(),
                after.balance(),
                transfers.count(),
                transfers.crossNode(),
                transfers.fromDisk(),
                bound,
                notes,
                before.time(),
                after.time(),
                stepGain,
                serving.stallSeconds(plan.from(), plan.to()),
                !Objects.equals(plan.from().table(), plan.to().table()));
        return new Proposal(plan, figures, Duration.ZERO);
    }

    /** Makes a proposal, and notes in it how long that took. */
    public static Proposal timed(Supplier<Proposal> planning) {
        long start = System.nanoTime();
        return planning.get().planningFor(Duration.ofNanos(System.nanoTime() - start));
    }

    public Proposal planningFor(Duration time) {
        return new Proposal(plan, figures, time);
    }
}

package dev.ballast.experts.delivery.engine;

import dev.ballast.experts.planner.CurvePoint;
import dev.ballast.experts.rules.Deployment;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.Owner;
import dev.ballast.experts.rules.Placement;
import dev.ballast.experts.rules.loads.Windows;
import dev.ballast.experts.rules.planning.Proposal;
import dev.ballast.experts.rules.rearrangement.Figures;
import dev.ballast.experts.rules.rearrangement.RearrangementPlan;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The latest plan for the replicas that are in one {@link Owner#state}. It is stored as a JSON document, so its field names
 * are stored format.
 *
 * @param window the newest that was ready when the plan was finished
 * @param tokens those of the newest window that it was made from
 * @param from the digest of the placement that it starts from
 */
record SharedPlan(
        long state,
        long window,
        long tokens,
        long from,
        Deployment.@Nullable Tables tables,
        Figures figures,
        List<CurvePoint> curve,
        Duration planningTime) {

    /** The placement that it leads to. */
    record Target(Placement placement) {}

    Placement target(ExpertJob job) {
        return job.table(Target.class).find(state).orElseThrow().placement();
    }

    /** Its figures from what an owner holds, which is other than it started from if it came late. */
    Figures figuresFor(ExpertJob job, Owner owner) {
        return from == owner.placement().digest()
                ? figures
                : Proposal.between(
                                owner.serving(),
                                owner.placement(),
                                target(job),
                                Windows.newest(job).sums())
                        .figures();
    }

    Proposal proposalFor(ExpertJob job, Owner owner, Figures own) {
        return new Proposal(
                new RearrangementPlan(Windows.newest(job).sums(), owner.placement(), target(job), curve),
                own,
                planningTime);
    }
}

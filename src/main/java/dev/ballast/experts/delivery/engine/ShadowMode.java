package dev.ballast.experts.delivery.engine;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.ExpertSettings;
import dev.ballast.experts.rules.Placement;
import dev.ballast.experts.rules.Table;
import dev.ballast.experts.rules.planning.Proposal;
import dev.ballast.experts.rules.rearrangement.Cause;
import dev.ballast.experts.rules.rearrangement.Lifecycle;

/** Leaves the engine's own balancer in charge, and follows beside it the placements that Ballast would have chosen. */
final class ShadowMode {
    static final String REASON = "in shadow mode: ";

    private ShadowMode() {}

    /** Scores both on the cycle's counts, and plans Ballast's next placement in the background. */
    static Replica follow(ExpertJob job, Replica replica, boolean restarted, Cycle cycle) {
        ExpertSettings settings = job.settings();
        Table<Replica.Shadowed> shadows = job.table(Replica.Shadowed.class);
        ShadowTotals totals = replica.shadow();
        Placement own = totals == null || restarted
                ? null
                : shadows.find(replica.number())
                        .map(Replica.Shadowed::placement)
                        .filter(placement ->
                                placement.rankSet().equals(cycle.held().rankSet()))
                        .orElse(null);
        totals = requireNonNullElse(totals, ShadowTotals.NONE);
        if (own == null) {
            own = cycle.held();
            shadows.put(replica.number(), new Replica.Shadowed(own));
        } else {
            totals = totals.plusMoves(
                    Placements.moves(
                            Fleet.held(job, replica).experts(),
                            cycle.held().experts(),
                            own.shape().slotsPerRank()),
                    0);
            if (cycle.hasLoad()) {
                totals = totals.plusCycle(
                        cycle.held().balance(cycle.counts(), settings.dispatch()),
                        own.balance(cycle.counts(), settings.dispatch()));
            }
        }
        if (cycle.hasLoad() && !job.paused()) {
            boolean afresh = totals.ballastMoves() == 0 || (restarted && cycle.holdsStartUpLayout(settings));
            cycle.planLater(
                    job, replica.name(), own, afresh, (later, proposal) -> adopt(later, replica.name(), proposal));
        }
        return replica.withShadow(totals)
                .with(replica.last().answered(Replica.Outcome.SHADOWED, "the job is in shadow mode", null));
    }

    private static void adopt(ExpertJob job, String name, Proposal proposal) {
        Replica replica = Fleet.find(job, name).orElse(null);
        if (replica == null || replica.shadow() == null || proposal.figures().moves() == 0) {
            return;
        }
        Table<Replica.Shadowed> shadows = job.table(Replica.Shadowed.class);
        if (shadows.find(replica.number())
                .filter(own -> own.placement().isSameAs(proposal.plan().from()))
                .isPresent()) {
            shadows.put(replica.number(), new Replica.Shadowed(proposal.plan().to()));
            Fleet.save(
                    job,
                    replica.withShadow(
                            replica.shadow().plusMoves(0, proposal.figures().moves())));
            job.save(Lifecycle.propose(
                            job, Cause.AUTO, proposal, REASON + "what replica " + name + " would have been told")
                    .forReplica(name));
            job.effects().planned(proposal.planningTime());
        }
    }
}

package dev.ballast.experts.rules.rearrangement;

import dev.ballast.experts.rules.Delivery;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.Owner;
import dev.ballast.experts.rules.Placement;
import dev.ballast.experts.rules.loads.Windows;
import dev.ballast.experts.rules.planning.Proposal;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** What an operator does with a rearrangement that exists. Each returns the id of the one to show, and can be repeated. */
public final class OperatorCommands {
    private OperatorCommands() {}

    public static long apply(ExpertJob job, long id) {
        Rearrangement proposed = job.rearrangement(id);
        RearrangementState state = proposed.state();
        if (state.isInFlight() || state == RearrangementState.DONE) {
            return id;
        }
        if (state != RearrangementState.PROPOSED) {
            throw Refusal.conflict("rearrangement %d is %s, so it cannot be applied; trigger a new one", id, state);
        }
        Owner owner = job.delivery().owner(job, proposed.origin().replica());
        if (owner.replica() != null
                && !owner.placement().isSameAs(job.planOf(proposed).from())) {
            throw Refusal.conflict(
                    "rearrangement %d starts from a placement that replica %s does not hold; make a new proposal",
                    id, owner.replica());
        }
        if (owner.replica() == null && proposed.origin().fromVersion() != owner.version()) {
            throw Refusal.conflict(
                    "rearrangement %d starts from placement version %d, but version %d is live; make a new proposal",
                    id, proposed.origin().fromVersion(), owner.version());
        }
        Set<Integer> newlyDead =
                new TreeSet<>(job.planOf(proposed).to().rankSet().deadRanks());
        newlyDead.removeAll(owner.placement().rankSet().deadRanks());
        job.delivery().makeWay(job, newlyDead);
        if (owner.replica() == null
                && proposed.origin().rollbackOf() == null
                && proposed.origin().window() == job.openWindow()) {
            Windows.close(job, Windows.open(job));
        }
        job.delivery().start(job, proposed);
        return id;
    }

    public static long cancel(ExpertJob job, long id) {
        Rearrangement rearrangement = job.rearrangement(id);
        String reason = "an operator cancelled it";
        switch (rearrangement.state()) {
            case SWITCHING, DONE ->
                throw Refusal.conflict(
                        "rearrangement %d is %s, and its placement is committed; roll it back instead",
                        id, rearrangement.state());
            case STAGING -> {
                List<Integer> awaited =
                        job.delivery().waiting(job, rearrangement).ranks();
                job.delivery()
                        .cancel(
                                job,
                                rearrangement,
                                reason
                                        + (awaited.isEmpty()
                                                ? ""
                                                : " while it waited for " + Words.naming("rank", awaited)));
            }
            case PROPOSED, FAILED, SKIPPED ->
                Lifecycle.finish(job, rearrangement, RearrangementState.CANCELLED, reason);
            case CANCELLED -> {}
        }
        return id;
    }

    public static long rollback(ExpertJob job, long id) {
        return rollback(job, id, false);
    }

    /** A dry run leaves the rollback as a proposal, which shows its cost. */
    public static long rollback(ExpertJob job, long id, boolean dryRun) {
        Rearrangement undone = job.rearrangement(id);
        Owner owner = job.delivery().owner(job, undone.origin().replica());
        Optional<Rearrangement> repeated = Optional.ofNullable(undone.undoneBy())
                .flatMap(job.table(Rearrangement.class)::find)
                .filter(earlier -> earlier.state().isInFlight() || earlier.targetVersion() == owner.version());
        if (repeated.isPresent()) {
            return repeated.get().id();
        }
        if (!undone.state().isCommitted()) {
            throw Refusal.conflict(
                    "rearrangement %d is %s and replaced no placement, so there is nothing to roll back",
                    id, undone.state());
        }
        Placement earlier = job.planOf(undone).from();
        List<Integer> gone = earlier.rankSet()
                .aliveRanks()
                .filter(rank -> !owner.placement().rankSet().isAlive(rank))
                .boxed()
                .toList();
        if (!gone.isEmpty()) {
            throw Refusal.conflict(
                    "the placement before rearrangement %d needs %s, now gone; trigger a plan with `ranks` or `deadRanks` instead",
                    id, Words.naming("rank", gone));
        }
        if (!dryRun) {
            job.delivery().makeWay(job, List.of());
        }
        Proposal back = Proposal.between(
                owner.serving(), owner.placement(), earlier, Windows.newest(job).sums());
        String reason = owner.replica() == null
                ? "back to placement version " + undone.origin().fromVersion()
                : "back to what replica %s held before rearrangement %d".formatted(owner.replica(), id);
        Rearrangement proposed = Lifecycle.propose(job, owner, Cause.ROLLBACK, id, back, reason);
        if (!dryRun) {
            job.delivery().start(job, proposed);
        }
        return proposed.id();
    }

    /** Those that would not be refused outright. */
    public static List<Delivery.Action> actionsOn(ExpertJob job, Rearrangement rearrangement) {
        List<Delivery.Action> byState = switch (rearrangement.state()) {
            case PROPOSED -> List.of(Delivery.Action.APPLY, Delivery.Action.CANCEL);
            case STAGING -> List.of(Delivery.Action.CANCEL);
            case DONE -> rearrangement.undoneBy() == null ? List.of(Delivery.Action.ROLLBACK) : List.of();
            case SWITCHING, FAILED, CANCELLED, SKIPPED -> List.of();
        };
        return byState.stream()
                .filter(action -> job.delivery().offers(job, rearrangement, action))
                .toList();
    }
}

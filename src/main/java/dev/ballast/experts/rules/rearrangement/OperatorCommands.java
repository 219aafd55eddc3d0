package dev.ballast.experts.rules.rearrangement;

import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.Placement;
import dev.ballast.experts.rules.loads.Windows;
import dev.ballast.experts.rules.planning.Proposal;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.util.List;
import java.util.Objects;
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
        if (proposed.origin().fromVersion() != job.liveVersion()) {
            throw Refusal.conflict(
                    "rearrangement %d starts from placement version %d, but version %d is live; make a new proposal",
                    id, proposed.origin().fromVersion(), job.liveVersion());
        }
        Set<Integer> newlyDead =
                new TreeSet<>(job.planOf(proposed).to().rankSet().deadRanks());
        newlyDead.removeAll(job.rankSet().deadRanks());
        job.delivery().makeWay(job, newlyDead);
        if (proposed.origin().window() == job.openWindow()) {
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
        Rearrangement undone = job.rearrangement(id);
        Optional<Rearrangement> repeated = job.latestRearrangement()
                .filter(latest -> Objects.equals(latest.origin().rollbackOf(), id))
                .filter(latest -> latest.state().isInFlight() || latest.state() == RearrangementState.DONE);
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
                .filter(rank -> !job.rankSet().isAlive(rank))
                .boxed()
                .toList();
        if (!gone.isEmpty()) {
            throw Refusal.conflict(
                    "the placement before rearrangement %d needs %s, now gone; trigger a plan with `ranks` or `deadRanks` instead",
                    id, Words.naming("rank", gone));
        }
        job.delivery().makeWay(job, List.of());
        Proposal back = Proposal.between(
                job.settings(), job.live(), earlier, Windows.newest(job).sums());
        Rearrangement proposed = Lifecycle.propose(
                job,
                Cause.ROLLBACK,
                id,
                back,
                "back to placement version " + undone.origin().fromVersion());
        job.delivery().start(job, proposed);
        return proposed.id();
    }
}

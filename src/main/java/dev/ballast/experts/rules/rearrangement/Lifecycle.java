package dev.ballast.experts.rules.rearrangement;

import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.Owner;
import dev.ballast.experts.rules.Placement;
import dev.ballast.experts.rules.loads.Windows;
import dev.ballast.experts.rules.planning.Proposal;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Takes a rearrangement from state to state, with all that each step means for its job. Each step returns it as it now is. */
public final class Lifecycle {
    private Lifecycle() {}

    public static Rearrangement propose(ExpertJob job, Cause cause, Proposal proposal, String reason) {
        return propose(job, Owner.of(job), cause, null, proposal, reason);
    }

    public static Rearrangement propose(
            ExpertJob job, Owner owner, Cause cause, @Nullable Long rollbackOf, Proposal proposal, String reason) {
        RearrangementPlan plan = proposal.plan();
        BitSet ranks = new BitSet();
        IntStream.concat(plan.from().rankSet().aliveRanks(), plan.to().rankSet().aliveRanks())
                .forEach(ranks::set);
        plan.to().rankSet().deadRanks().forEach(ranks::clear);
        Rearrangement proposed = job.save(new Rearrangement(
                job.newRearrangementId(),
                new Rearrangement.Origin(
                        cause, rollbackOf, job.openWindow(), owner.version(), proposal.planningTime(), owner.replica()),
                proposal.figures(),
                List.of(new Transition(RearrangementState.PROPOSED, job.now(), reason)),
                new Rearrangement.Participants(ranks, new BitSet(), 1, 0),
                null,
                null,
                false));
        job.table(RearrangementPlan.class).put(proposed.id(), plan);
        return proposed;
    }

    /** Replaces what was foreseen by what an engine that plans for itself really did. */
    public static Rearrangement revise(ExpertJob job, Rearrangement rearrangement, Proposal actual) {
        job.table(RearrangementPlan.class).put(rearrangement.id(), actual.plan());
        return job.save(rearrangement.with(actual.figures()));
    }

    public static Rearrangement stage(ExpertJob job, Rearrangement proposed) {
        Figures figures = proposed.figures();
        String disk = figures.fromDisk() == 0
                ? ""
                : ", %d of them from disk as no living rank holds the expert,".formatted(figures.fromDisk());
        String replica = proposed.origin().replica();
        markUndone(job, proposed, proposed.id());
        return enter(
                job,
                proposed,
                RearrangementState.STAGING,
                "%s%s to %s%s"
                        .formatted(
                                figures.change(),
                                disk,
                                figures.purpose(),
                                replica == null ? "" : " on replica " + replica));
    }

    /** The commit point: the new placement is live from here on. */
    public static Rearrangement commit(ExpertJob job, Rearrangement staging, @Nullable Long atStep, String reason) {
        Placement target = job.planOf(staging).to();
        if (!target.rankSet().equals(job.rankSet())) {
            // What was counted while ranks came or went is no guide to what follows.
            Windows.reset(job);
        }
        job.makeLive(target, staging);
        return committed(job, staging, new Rearrangement.Commit(job.liveVersion(), atStep), reason);
    }

    /** Ends as DONE a rearrangement that the engine has carried out, and whose placement the caller has made live. */
    public static Rearrangement confirm(ExpertJob job, Rearrangement staging, String reason) {
        return confirm(job, staging, job.liveVersion(), reason);
    }

    /** The same, for an owner whose placement it made that {@code version}. */
    public static Rearrangement confirm(ExpertJob job, Rearrangement staging, long version, String reason) {
        String replica = staging.origin().replica();
        return finish(
                job,
                committed(job, staging, new Rearrangement.Commit(version, null), reason),
                RearrangementState.DONE,
                replica == null ? "placement version " + version + " is live" : reason);
    }

    /** Ends it as DONE, FAILED, CANCELLED or SKIPPED. */
    public static Rearrangement finish(
            ExpertJob job, Rearrangement rearrangement, RearrangementState outcome, String reason) {
        if (rearrangement.state().isInFlight()) {
            job.leaveWindowUnspent(outcome != RearrangementState.DONE);
            if (outcome != RearrangementState.DONE) {
                markUndone(job, rearrangement, null);
            }
        }
        countOutcome(job, outcome, 1);
        return enter(job, rearrangement, outcome, reason);
    }

    /** Starts a job's counters at zero, or Prometheus would not see the first failure as a rise. */
    public static void startCounters(ExpertJob job) {
        Stream.of(RearrangementState.values())
                .filter(state -> state.successors().isEmpty())
                .forEach(outcome -> countOutcome(job, outcome, 0));
        countMoves(job, 0);
    }

    private static void markUndone(ExpertJob job, Rearrangement rollback, @Nullable Long undoneBy) {
        Optional.ofNullable(rollback.origin().rollbackOf())
                .flatMap(job.table(Rearrangement.class)::find)
                .ifPresent(undone -> job.save(undone.withUndoneBy(undoneBy)));
    }

    private static Rearrangement committed(
            ExpertJob job, Rearrangement staging, Rearrangement.Commit commit, String reason) {
        countMoves(job, staging.figures().moves());
        return enter(job, staging.with(commit), RearrangementState.SWITCHING, reason);
    }

    private static Rearrangement enter(
            ExpertJob job, Rearrangement rearrangement, RearrangementState state, String reason) {
        Rearrangement entered = job.save(rearrangement.after(new Transition(state, job.now(), reason)));
        job.effects()
                .event("REARRANGEMENT_" + state, "Rearrangement %d is %s: %s".formatted(entered.id(), state, reason));
        job.effects().wakeAll();
        return entered;
    }

    private static void countOutcome(ExpertJob job, RearrangementState outcome, int count) {
        job.effects().count("ballast.experts.rearrangements", "Rearrangements ended", count, "outcome", outcome.name());
    }

    private static void countMoves(ExpertJob job, int moves) {
        job.effects().count("ballast.experts.moves", "Experts moved by committed rearrangements", moves);
    }
}

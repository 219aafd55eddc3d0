package dev.ballast.experts.rules.rearrangement;

import dev.ballast.platform.Refusal;
import java.time.Duration;
import java.util.BitSet;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One change of placement, from its plan to its outcome. The matrices are in its {@link RearrangementPlan}.
 *
 * @param commit null until it is committed
 * @param undoneBy the rollback that is undoing it, or has
 * @param pinned whether it outlasts the limit on history, because its replica may still apply it or roll it back
 */
public record Rearrangement(
        long id,
        Origin origin,
        Figures figures,
        List<Transition> transitions,
        Participants participants,
        @Nullable Commit commit,
        @Nullable Long undoneBy,
        boolean pinned) {
    /** Why it was made, and from what. {@code rollbackOf} is the rearrangement that it undoes, and {@code replica} the one that it is for, if the job has replicas. */
    public record Origin(
            Cause cause,
            @Nullable Long rollbackOf,
            long window,
            long fromVersion,
            Duration planningTime,
            @Nullable String replica) {}

    /**
     * The ranks that must take part: the living ones of both placements.
     *
     * @param behind those that did not hold the live placement when this attempt began
     * @param attempt 1, and one more each time that a restart makes the ranks stage again
     * @param settled how many are through the present phase
     */
    public record Participants(BitSet ranks, BitSet behind, int attempt, int settled) {
        public boolean contains(int rank) {
            return rank >= 0 && ranks.get(rank);
        }

        public Participants withSettled(int count) {
            return new Participants(ranks, behind, attempt, count);
        }

        public boolean allSettled() {
            return settled == ranks.cardinality();
        }
    }

    /** The version that its placement became, and the step at which the ranks switch, if they offered any. */
    public record Commit(long version, @Nullable Long atStep) {}

    public RearrangementState state() {
        return lastTransition().state();
    }

    /** How it came to be in its present state. */
    public Transition lastTransition() {
        return transitions.get(transitions.size() - 1);
    }

    /** The version that its placement has, or will have if it commits. */
    public long targetVersion() {
        return commit == null ? origin.fromVersion() + 1 : commit.version();
    }

    public @Nullable Long atStep() {
        return commit == null ? null : commit.atStep();
    }

    public Rearrangement withPinned(boolean kept) {
        return new Rearrangement(id, origin, figures, transitions, participants, commit, undoneBy, kept);
    }

    Rearrangement withUndoneBy(@Nullable Long rollback) {
        return new Rearrangement(id, origin, figures, transitions, participants, commit, rollback, pinned);
    }

    public Rearrangement with(Figures revised) {
        return new Rearrangement(id, origin, revised, transitions, participants, commit, undoneBy, pinned);
    }

    public Rearrangement with(Participants changed) {
        return new Rearrangement(id, origin, figures, transitions, changed, commit, undoneBy, pinned);
    }

    Rearrangement with(Commit made) {
        return new Rearrangement(id, origin, figures, transitions, participants, made, undoneBy, pinned);
    }

    Rearrangement after(Transition next) {
        if (!state().successors().contains(next.state())) {
            throw Refusal.conflict("rearrangement %d is %s, so it cannot become %s", id, state(), next.state());
        }
        List<Transition> all =
                Stream.concat(transitions.stream(), Stream.of(next)).toList();
        return new Rearrangement(id, origin, figures, all, participants.withSettled(0), commit, undoneBy, pinned);
    }
}

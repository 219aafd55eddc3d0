package dev.ballast.experts.changes;

import dev.ballast.experts.model.Delivery;
import dev.ballast.experts.model.ExpertJob;
import dev.ballast.experts.model.Layout;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/** Carries out the rearrangements of one kind of {@link Delivery}. All its methods run in a transaction. */
public interface Courier {
    Delivery delivery();

    /** Takes over a rearrangement that has just entered STAGING, and sees it to its end through {@link Lifecycle}. */
    void deliver(ExpertJob job, Rearrangement change);

    /** For an engine that plans for itself: what it would do. Empty when Ballast's planner decides. */
    default Optional<Draft> foresee(ExpertJob job, Layout live, TriggerRequest request) {
        return Optional.empty();
    }

    /** The present phase has run past the deadline that this courier set. */
    default void deadlinePassed(ExpertJob job, Rearrangement change) {}

    /** The ranks that the present phase waits for. */
    default List<Integer> missingRanks(Rearrangement change) {
        return List.of();
    }

    /** Refuses if a rearrangement that is staging can no longer be called off. */
    default void checkCancel(ExpertJob job, Rearrangement change) {}

    /** An operator has called off a rearrangement that was staging. */
    default void cancelled(ExpertJob job, Rearrangement change) {}

    /** For a courier that keeps a deadline for each rearrangement, and not {@link Lifecycle}'s one for the job. */
    default Optional<Instant> deadline(ExpertJob job, Rearrangement change) {
        return Optional.empty();
    }

    /** Refuses if the engine cannot be given a placement. */
    default void checkRollback(ExpertJob job) {}
}

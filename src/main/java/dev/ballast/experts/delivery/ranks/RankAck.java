package dev.ballast.experts.delivery.ranks;

import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.Table;
import dev.ballast.experts.rules.rearrangement.Rearrangement;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * The last that one rank said of one rearrangement.
 *
 * @param attempt the attempt that it named, if any
 */
record RankAck(
        int rank,
        Phase phase,
        @Nullable Long step,
        @Nullable Integer attempt,
        Instant at) {
    static Table<RankAck> of(ExpertJob job, Rearrangement rearrangement) {
        return job.table(RankAck.class, rearrangement.id());
    }

    static @Nullable Phase phaseOf(ExpertJob job, Rearrangement rearrangement, int rank) {
        return of(job, rearrangement).find(rank).map(RankAck::phase).orElse(null);
    }
}

package dev.ballast.experts.rules.ranks;

import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.loads.Sender;
import dev.ballast.platform.Refusal;
import org.jspecify.annotations.Nullable;

/** What a rank's process asks of any delivery. */
public final class RankCalls {
    private RankCalls() {}

    public static Instruction arrive(
            ExpertJob job, int rank, @Nullable String incarnation, @Nullable Long heldVersion) {
        requireKnown(job, rank);
        return job.delivery().arrive(job, rank, Sender.identify(job, rank, incarnation), heldVersion);
    }

    public static Instruction instruction(ExpertJob job, int rank, @Nullable Long heldVersion) {
        requireKnown(job, rank);
        return job.delivery().instruction(job, rank, heldVersion);
    }

    /** Ranks that a resize adds or removes are known too. */
    private static void requireKnown(ExpertJob job, int rank) {
        int ranks = job.rankSet().shape().ranks();
        if (rank < 0
                || (rank >= ranks
                        && job.latestRearrangement()
                                .filter(latest -> latest.participants().contains(rank))
                                .isEmpty())) {
            throw Refusal.notFound("job '%s' has no rank %d; its ranks are 0 to %d", job.name(), rank, ranks - 1);
        }
    }
}

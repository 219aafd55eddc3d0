package dev.ballast.experts.rules;

import java.nio.ByteBuffer;
import java.time.Instant;
import org.apache.commons.codec.digest.DigestUtils;
import org.jspecify.annotations.Nullable;

/**
 * Whoever holds a placement: a job of ranks, one replica, or a replica's shadow. One trigger decides for all of them.
 *
 * @param replica null for the job itself
 * @param afresh whether nothing in its placement is worth keeping
 * @param plannedWindow the newest window that a plan was made from for it
 * @param coolUntil the end of its cool-down, unless a timer keeps that
 * @param tenure null where a stall is no reason to wait: for ranks that stage in the background, and for a replica whose
 *     own balancer would move it anyway
 */
public record Owner(
        @Nullable String replica,
        Placement placement,
        long version,
        Serving serving,
        boolean afresh,
        long plannedWindow,
        @Nullable Instant coolUntil,
        @Nullable Tenure tenure) {

    public static Owner of(ExpertJob job) {
        return new Owner(
                null,
                job.live(),
                job.liveVersion(),
                job.settings().serving(),
                job.startsAfresh(),
                job.openWindow() - 1,
                null,
                null);
    }

    /** Equal for owners that the same plan for {@code target} would serve. */
    public long state(RankSet target) {
        String terms = "%d %s %b %s".formatted(placement.digest(), target, afresh, serving.describe(target.shape()));
        return ByteBuffer.wrap(DigestUtils.sha256(terms)).getLong() >>> 1;
    }
}

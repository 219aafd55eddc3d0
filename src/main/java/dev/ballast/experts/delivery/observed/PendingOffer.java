package dev.ballast.experts.delivery.observed;

import java.time.Instant;
import java.util.BitSet;
import java.util.stream.IntStream;

/**
 * A layer's change, from when it is first offered until every rank has shown it.
 *
 * @param confirmed the ranks whose latest list, sent since the first offer, is the target's
 * @param round the rounds that were complete at the latest offer
 */
record PendingOffer(long rearrangement, BitSet confirmed, int attempts, long round, Instant offeredAt) {

    PendingOffer again(long roundNow, Instant now) {
        return new PendingOffer(rearrangement, confirmed, attempts + 1, roundNow, now);
    }

    IntStream unconfirmed(int ranks) {
        return IntStream.range(0, ranks).filter(rank -> !confirmed.get(rank));
    }
}

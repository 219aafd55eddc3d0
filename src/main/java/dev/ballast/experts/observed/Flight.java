package dev.ballast.experts.observed;

import java.time.Instant;
import java.util.BitSet;
import java.util.stream.IntStream;

/**
 * A layer's change, from when it is first offered until every rank has shown it.
 *
 * @param confirmed the ranks whose latest list, sent since the first offer, is the target's
 * @param round the rounds that were complete at the latest offer
 */
record Flight(long rearrangement, BitSet confirmed, int attempts, long round, Instant offeredAt) {

    Flight again(long roundNow, Instant now) {
        return new Flight(rearrangement, confirmed, attempts + 1, roundNow, now);
    }

    IntStream unconfirmed(int ranks) {
        return IntStream.range(0, ranks).filter(rank -> !confirmed.get(rank));
    }
}

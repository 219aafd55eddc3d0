package dev.ballast.federation.selection;

import org.jspecify.annotations.Nullable;

/**
 * An eligible client, as selectors see it. A speed or time that is not known is 0.
 *
 * @param samples the size of its local data, or null when that is not known
 * @param computeCapacity training samples a second, as declared
 * @param bandwidth Mbit/s, as declared
 * @param stayingSeconds how long it is expected to stay online at a stretch
 */
public record Candidate(
        String id,
        @Nullable Integer samples,
        double computeCapacity,
        double bandwidth,
        double stayingSeconds,
        ClientStatistics statistics) {

    boolean hasNoData() {
        return samples != null && samples == 0;
    }
}

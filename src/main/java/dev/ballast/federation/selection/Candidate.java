package dev.ballast.federation.selection;

/**
 * An eligible client, as selectors see it. A figure that is not known is 0.
 *
 * @param samples the size of its local data
 * @param computeCapacity training samples a second, as declared
 * @param bandwidth Mbit/s, as declared
 * @param stayingSeconds how long it is expected to stay online at a stretch
 */
public record Candidate(
        String id,
        int samples,
        double computeCapacity,
        double bandwidth,
        double stayingSeconds,
        ClientStatistics statistics) {}

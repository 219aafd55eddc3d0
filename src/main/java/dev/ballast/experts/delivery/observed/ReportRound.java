package dev.ballast.experts.delivery.observed;

import java.time.Duration;
import java.time.Instant;
import java.util.BitSet;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Which ranks have reported a layer since all of them last had. */
final class ReportRound {
    private final int ranks;
    private final BitSet reported;
    private long completed;
    private Instant openedAt;
    private Instant reportedAt;

    ReportRound(int ranks, BitSet reported, long completed, Instant openedAt, Instant reportedAt) {
        this.ranks = ranks;
        this.reported = reported;
        this.completed = completed;
        this.openedAt = openedAt;
        this.reportedAt = reportedAt;
    }

    /** True when the report completes the round. One without a rank speaks for all. */
    boolean hear(@Nullable Integer rank, Instant now) {
        if (reported.isEmpty()) {
            openedAt = now;
        }
        reportedAt = now;
        if (rank != null) {
            reported.set(rank);
            if (reported.cardinality() < ranks) {
                return false;
            }
        }
        reported.clear();
        completed++;
        return true;
    }

    /** The ranks that an open round waits for. */
    List<Integer> missing() {
        return reported.isEmpty()
                ? List.of()
                : IntStream.range(0, ranks)
                        .filter(rank -> !reported.get(rank))
                        .boxed()
                        .toList();
    }

    /**
     * The ranks that kept quiet for so long while others went on, or that were never heard. A job that merely falls idle
     * often does so in mid-round.
     */
    List<Integer> silent(Duration patience, Instant now) {
        Instant until = completed == 0 ? now : reportedAt;
        return until.isBefore(openedAt.plus(patience)) ? List.of() : missing();
    }

    BitSet reported() {
        return reported;
    }

    long completed() {
        return completed;
    }

    Instant openedAt() {
        return openedAt;
    }

    Instant reportedAt() {
        return reportedAt;
    }
}

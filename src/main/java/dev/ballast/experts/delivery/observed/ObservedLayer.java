package dev.ballast.experts.delivery.observed;

import static java.util.Objects.requireNonNull;

import dev.ballast.experts.planner.Placements;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One layer as its ranks report it: what they hold, what they counted, and what they were told. */
final class ObservedLayer {
    /** Counts stop here, so that no sum over ranks and experts overflows. */
    private static final long MOST_TOKENS = 1L << 40;

    private final int number;
    private final int ranks;
    private final int[] held;
    private final long[][] traffic;
    private final ReportRound round;
    private @Nullable Instant quietSince;

    /** It outlives an offer that failed, for as long as ranks may have it staged. */
    private int @Nullable [] target;

    private @Nullable PendingOffer pending;

    /** Rises with each offer in the job, so that a relay can ask for what is new. */
    private long lastSerial;

    /** {@code traffic} has a row for each rank, or one for their sum. */
    ObservedLayer(int number, int ranks, int[] held, long[][] traffic, ReportRound round) {
        this.number = number;
        this.ranks = ranks;
        this.held = held;
        this.traffic = traffic;
        this.round = round;
    }

    ObservedLayer resume(@Nullable Instant quiet, int @Nullable [] told, @Nullable PendingOffer offered, long serial) {
        lastSerial = serial;
        quietSince = quiet;
        target = told;
        pending = offered;
        return this;
    }

    /** True when the report completes a round. */
    boolean take(@Nullable Integer rank, long[] tokens, int @Nullable [] experts, Instant now) {
        count(rank, tokens);
        if (rank != null && experts != null) {
            see(rank, experts);
        }
        return round.hear(rank, now);
    }

    /** Its experts, tokens and target, which later reports will not change. */
    ObservedLayer copyForPlanning() {
        long[][] counted = Stream.of(traffic).map(long[]::clone).toArray(long[][]::new);
        return new ObservedLayer(number, ranks, held.clone(), counted, round).resume(null, target, null, 0);
    }

    /** Tokens that name no rank are spread over all. */
    void count(@Nullable Integer rank, long[] tokens) {
        for (int expert = 0; expert < tokens.length; expert++) {
            if (rank != null) {
                add(rank % traffic.length, expert, tokens[expert]);
                continue;
            }
            for (int row = 0; row < traffic.length; row++) {
                add(row, expert, tokens[expert] / traffic.length + (row < tokens[expert] % traffic.length ? 1 : 0));
            }
        }
    }

    private void add(int row, int expert, long tokens) {
        traffic[row][expert] = Math.min(MOST_TOKENS, traffic[row][expert] + Math.min(MOST_TOKENS, tokens));
    }

    private void see(int rank, int[] list) {
        int width = held.length / ranks;
        int[] before = held.clone();
        Arrays.fill(held, rank * width, (rank + 1) * width, Placements.EMPTY);
        System.arraycopy(list, 0, held, rank * width, list.length);
        if (pending != null) {
            pending.confirmed().set(rank, PlacementRows.agreeOn(rank, width, held, requireNonNull(target)));
        } else if (target != null && !PlacementRows.agreeOn(rank, width, held, before)) {
            // They have switched or restarted, so nothing is staged any more.
            target = null;
        }
    }

    /** Spends the tokens counted so far, and starts the cool-down. */
    void planned(Instant now) {
        Arrays.stream(traffic).forEach(row -> Arrays.fill(row, 0));
        quietSince = now;
    }

    void offer(long rearrangement, int[] row, long serial, Instant now) {
        planned(now);
        target = row;
        lastSerial = serial;
        pending = new PendingOffer(rearrangement, new BitSet(), 1, round.completed(), now);
    }

    boolean seemsDropped(int resendRounds, Duration resendAfter, Instant now) {
        return pending != null
                && round.completed() - pending.round() >= resendRounds
                && !now.isBefore(pending.offeredAt().plus(resendAfter));
    }

    void offerAgain(long serial, Instant now) {
        lastSerial = serial;
        pending = requireNonNull(pending).again(round.completed(), now);
    }

    boolean isConfirmed() {
        return pending != null && pending.confirmed().cardinality() == ranks;
    }

    /** Frees the layer for its next change. */
    void endOffer(boolean mayStayStaged, Instant now) {
        pending = null;
        target = mayStayStaged ? target : null;
        quietSince = now;
    }

    boolean isCool(Duration coolDown, Instant now) {
        return quietSince == null || !now.isBefore(quietSince.plus(coolDown));
    }

    /** Tokens by expert since the layer was last planned. */
    long[] demand() {
        long[] demand = new long[traffic[0].length];
        for (long[] row : traffic) {
            Arrays.setAll(demand, expert -> demand[expert] + row[expert]);
        }
        return demand;
    }

    long tokens() {
        return Arrays.stream(demand()).sum();
    }

    List<Integer> lostExperts() {
        return PlacementRows.lost(held, traffic[0].length);
    }

    long lastSerial() {
        return lastSerial;
    }

    int number() {
        return number;
    }

    int[] held() {
        return held;
    }

    long[][] traffic() {
        return traffic;
    }

    ReportRound round() {
        return round;
    }

    @Nullable
    Instant quietSince() {
        return quietSince;
    }

    int @Nullable [] target() {
        return target;
    }

    @Nullable
    PendingOffer pending() {
        return pending;
    }
}

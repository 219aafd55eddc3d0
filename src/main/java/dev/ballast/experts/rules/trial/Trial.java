package dev.ballast.experts.rules.trial;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A trial as it is stored.
 *
 * @param seed of the coin that orders each block
 * @param history the estimate as it developed, at ever wider spacing
 * @param ending null while it runs
 */
public record Trial(
        long id,
        long seed,
        Settings settings,
        Instant startedAt,
        Evidence evidence,
        List<Estimate> history,
        @Nullable Ending ending) {

    private static final double HISTORY_SPACING = 1.05;

    /** What was asked for. With no {@code replicas} all take part, also those that join later. */
    public record Settings(List<String> replicas, int warmUpCycles, Duration timeLimit) {
        boolean admits(String replica) {
            return replicas.isEmpty() || replicas.contains(replica);
        }

        /** The cycles of one replica that make a comparison. */
        public int cyclesPerComparison() {
            return Block.cycles(warmUpCycles);
        }
    }

    /** How it ended, and whether an operator has set the job's mode since. */
    public record Ending(Verdict verdict, String reason, Instant at, boolean seen) {}

    static Trial starting(long id, long seed, Settings settings, Instant now) {
        return new Trial(id, seed, settings, now, Evidence.NONE, List.of(), null);
    }

    public Verdict verdict() {
        return ending == null ? Verdict.RUNNING : ending.verdict();
    }

    public Optional<Estimate> estimate() {
        return evidence.estimate();
    }

    public Optional<Double> stallShare(Arm arm) {
        return estimate().map(known -> evidence.stallShare(arm));
    }

    /** The arm with which a replica's block begins and ends. */
    Arm toss(String replica, int block) {
        long ofReplica = new SplittableRandom(new SplittableRandom(seed).nextLong() + replica.hashCode()).nextLong();
        return new SplittableRandom(ofReplica + block).nextBoolean() ? Arm.ENGINE : Arm.BALLAST;
    }

    /** The history, up to the present estimate. */
    public List<Estimate> course() {
        return Stream.concat(history.stream(), estimate().stream()).distinct().toList();
    }

    Trial with(Comparison comparison) {
        Evidence more = evidence.with(comparison);
        boolean noted = history.isEmpty()
                || more.comparisons()
                        >= HISTORY_SPACING * history.get(history.size() - 1).comparisons();
        List<Estimate> longer = noted
                ? Stream.concat(history.stream(), more.estimate().stream()).toList()
                : history;
        return new Trial(id, seed, settings, startedAt, more, longer, ending);
    }

    Trial with(Ending ended) {
        return new Trial(id, seed, settings, startedAt, evidence, history, ended);
    }
}

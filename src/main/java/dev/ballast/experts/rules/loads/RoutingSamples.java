package dev.ballast.experts.rules.loads;

import dev.ballast.experts.planner.Routing;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** Keeps a bounded sample of a job's single tokens. It sharpens plans for time, while it still shows the traffic. */
public final class RoutingSamples {
    /** About 9,000 tokens of DeepSeek-V3, in 8 MB. */
    private static final int MOST_PICKS = 1 << 22;

    private static final Duration LONGEST_LIFE = Duration.ofDays(7);
    private static final double MOST_DRIFT = 0.2;
    private static final long ONLY = 0;

    /** The tokens, and when the newest of them came. */
    public record Sample(Routing routing, Instant at) {
        /** The share of its picks that would have to change to match the newest loads, beyond what chance explains. */
        public double drift(ExpertJob job) {
            long[][] sampled = routing.counts(job.settings().experts());
            long[][] live = job.settings().moeRows(Windows.newest(job).sums());
            return IntStream.range(0, live.length)
                    .mapToDouble(layer -> distance(sampled[layer], live[layer]))
                    .average()
                    .orElse(0);
        }

        public boolean isStale(ExpertJob job) {
            return at.plus(LONGEST_LIFE).isBefore(job.now()) || drift(job) > MOST_DRIFT;
        }
    }

    private RoutingSamples() {}

    public static Optional<Sample> stored(ExpertJob job) {
        return job.table(Sample.class).find(ONLY);
    }

    /** The sample, unless it is stale. */
    public static Optional<Routing> current(ExpertJob job) {
        return stored(job).filter(sample -> !sample.isStale(job)).map(Sample::routing);
    }

    /** Adds tokens that were not counted otherwise. Those of another batch start a new sample. */
    public static Routing add(ExpertJob job, Routing tokens) {
        int mostSteps = MOST_PICKS / (tokens.layers() * tokens.picks()) / tokens.batch();
        if (mostSteps == 0) {
            throw Refusal.invalid(
                    "one step of %d tokens has more than the %d picks that a job keeps; give a smaller batch",
                    tokens.batch(), MOST_PICKS);
        }
        Routing kept = append(
                job,
                current(job).filter(earlier -> earlier.batch() == tokens.batch()),
                tokens,
                mostSteps * tokens.batch());
        job.effects()
                .event(
                        "ROUTING_SAMPLED",
                        "Took the routing of %s; the sample has %d"
                                .formatted(Words.count(tokens.tokens(), "token"), kept.tokens()));
        // A sample is load too, so that a job can plan from it alone.
        LoadIngestion.report(job, LoadReport.summed(tokens.counts(job.settings().experts())));
        return kept;
    }

    /** Adds tokens that a replica's counts hold already. Its batch is measured, so another one wipes nothing. */
    public static void extend(ExpertJob job, Routing tokens) {
        append(job, current(job), tokens, Math.max(1, MOST_PICKS / (tokens.layers() * tokens.picks())));
    }

    public static void clear(ExpertJob job) {
        if (stored(job).isPresent()) {
            job.table(Sample.class).remove(ONLY);
            job.effects().event("ROUTING_CLEARED", "The routing sample was dropped, so plans go by counts alone");
        }
    }

    private static Routing append(ExpertJob job, Optional<Routing> sample, Routing tokens, int mostTokens) {
        short[] earlier = sample.filter(kept -> kept.picks() == tokens.picks())
                .map(Routing::experts)
                .orElse(new short[0]);
        short[] all = Arrays.copyOf(earlier, earlier.length + tokens.experts().length);
        System.arraycopy(tokens.experts(), 0, all, earlier.length, tokens.experts().length);
        Routing whole = new Routing(tokens.layers(), tokens.picks(), all, tokens.batch());
        Routing kept = whole.range(Math.max(0, whole.tokens() - mostTokens), whole.tokens());
        job.table(Sample.class).put(ONLY, new Sample(kept, job.now()));
        return kept;
    }

    /** The total variation distance between two rows' shares, less what two draws from one distribution would have. */
    private static double distance(long[] one, long[] other) {
        double oneTotal = LongStream.of(one).asDoubleStream().sum();
        double otherTotal = LongStream.of(other).asDoubleStream().sum();
        if (oneTotal == 0 || otherTotal == 0) {
            return 0;
        }
        double beyondChance = 0;
        for (int expert = 0; expert < one.length; expert++) {
            double share = ((double) one[expert] + (double) other[expert]) / (oneTotal + otherTotal);
            double chance = Math.sqrt(2 / Math.PI * share * (1 / oneTotal + 1 / otherTotal));
            beyondChance += Math.abs((double) one[expert] / oneTotal - (double) other[expert] / otherTotal) - chance;
        }
        return Math.max(0, beyondChance / 2);
    }
}

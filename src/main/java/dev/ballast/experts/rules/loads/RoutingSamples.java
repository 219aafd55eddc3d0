package dev.ballast.experts.rules.loads;

import dev.ballast.experts.planner.Routing;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.util.Arrays;
import java.util.Optional;

/** Keeps a bounded sample of a job's single tokens. While it has one, its plans lower the cost of a step, hops included. */
public final class RoutingSamples {
    /** About 9,000 tokens of DeepSeek-V3, in 8 MB. */
    private static final int MOST_PICKS = 1 << 22;

    private static final long ONLY = 0;

    private RoutingSamples() {}

    public static Optional<Routing> of(ExpertJob job) {
        return job.table(Routing.class).find(ONLY);
    }

    /** Adds tokens to the sample, and drops its oldest steps past the bound. Tokens of another batch or width start a new one. */
    public static Routing add(ExpertJob job, Routing tokens) {
        int width = tokens.layers() * tokens.picks();
        int mostSteps = MOST_PICKS / width / tokens.batch();
        if (mostSteps == 0) {
            throw Refusal.invalid(
                    "one step of %d tokens has more than the %d picks that a job keeps; give a smaller batch",
                    tokens.batch(), MOST_PICKS);
        }
        short[] earlier = of(job).filter(kept -> kept.picks() == tokens.picks() && kept.batch() == tokens.batch())
                .map(Routing::experts)
                .orElse(new short[0]);
        short[] all = Arrays.copyOf(earlier, earlier.length + tokens.experts().length);
        System.arraycopy(tokens.experts(), 0, all, earlier.length, tokens.experts().length);
        int count = all.length / width;
        Routing kept = new Routing(tokens.layers(), tokens.picks(), all, tokens.batch())
                .range(Math.max(0, count - mostSteps * tokens.batch()), count);
        job.table(Routing.class).put(ONLY, kept);
        job.effects()
                .event(
                        "ROUTING_SAMPLED",
                        "Took the routing of %s; the sample has %d"
                                .formatted(Words.count(tokens.tokens(), "token"), kept.tokens()));
        // A sample is load too, so that a job can plan from it alone.
        LoadIngestion.report(job, LoadReport.summed(tokens.counts(job.settings().experts())));
        return kept;
    }

    public static void clear(ExpertJob job) {
        if (of(job).isPresent()) {
            job.table(Routing.class).remove(ONLY);
            job.effects().event("ROUTING_CLEARED", "The routing sample was dropped, so plans go by counts alone");
        }
    }
}

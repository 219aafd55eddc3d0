package dev.ballast.experts.rules.trial;

import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One replica's part in its job's latest trial.
 *
 * @param blocks how many it has ended, with or without a comparison
 * @param misses the cycles in a row that were of no use
 * @param obstacle why it adds nothing to the trial at present
 * @param evidence of its own comparisons alone
 */
public record Participant(
        long number,
        String name,
        int blocks,
        Block block,
        int misses,
        @Nullable Obstacle obstacle,
        Evidence evidence) {

    /** A plan may come a cycle or two late, and a replica may be idle for one. */
    private static final int MISSES_BORNE = 2;

    public enum Obstacle {
        NO_TIMING("no steps are timed"),
        NOT_SWITCHING("the balancer does not switch when asked to"),
        UNLIKE_STEPS("the sizes of steps differ too much from cycle to cycle");

        private final String words;

        Obstacle(String words) {
            this.words = words;
        }

        public String words() {
            return words;
        }
    }

    /** What a cycle leads to. */
    record Step(Participant next, Optional<Comparison> comparison) {}

    static Participant joining(Trial trial, long number, String name, TimedCycle first) {
        Obstacle obstacle = first.bands().isEmpty() ? Obstacle.NO_TIMING : null;
        return new Participant(number, name, 0, Block.startingWith(trial.toss(name, 0)), 0, obstacle, Evidence.NONE);
    }

    /** Empty while it times no steps: switching would cost it stalls and show nothing. */
    public Optional<Arm> arm() {
        return obstacle == Obstacle.NO_TIMING ? Optional.empty() : Optional.of(block.arm());
    }

    public Optional<Estimate> estimate() {
        return evidence.estimate();
    }

    Step after(Trial trial, TimedCycle cycle) {
        if (cycle.bands().isEmpty()) {
            return new Step(missed(Obstacle.NO_TIMING), Optional.empty());
        }
        if (obstacle == Obstacle.NO_TIMING) {
            return new Step(restarted(null), Optional.empty());
        }
        if (cycle.ran() != block.arm()) {
            return new Step(missed(Obstacle.NOT_SWITCHING), Optional.empty());
        }
        Block longer = block.followed(cycle, trial.settings().warmUpCycles());
        if (!longer.complete()) {
            return new Step(new Participant(number, name, blocks, longer, 0, obstacle, evidence), Optional.empty());
        }
        Optional<Comparison> comparison = Comparison.of(longer.outer(), longer.samples(), longer.longestStall());
        return new Step(
                new Participant(
                        number,
                        name,
                        blocks + 1,
                        Block.startingWith(trial.toss(name, blocks + 1)),
                        0,
                        comparison.isPresent() ? null : Obstacle.UNLIKE_STEPS,
                        comparison.map(evidence::with).orElse(evidence)),
                comparison);
    }

    /** Begins its block again. */
    Participant restarted(@Nullable Obstacle why) {
        return new Participant(number, name, blocks, Block.startingWith(block.outer()), 0, why, evidence);
    }

    private Participant missed(Obstacle why) {
        return misses < MISSES_BORNE
                ? new Participant(number, name, blocks, block.missed(), misses + 1, obstacle, evidence)
                : restarted(why);
    }
}

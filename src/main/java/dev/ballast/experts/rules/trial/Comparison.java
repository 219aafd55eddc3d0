package dev.ballast.experts.rules.trial;

import static java.util.Objects.requireNonNull;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/**
 * What one block found: each arm's time for the same mix of steps on the same replica. The unit is the mean of the two
 * arms' steps, so that a slow replica weighs no more than a fast one.
 *
 * @param longestStall the block's longest, as a share of its cycle. It may be that of a switch
 */
record Comparison(ArmTime engine, ArmTime ballast, double longestStall) {
    /** The share of each cycle's time that must be in bands that the whole block has. */
    private static final double LEAST_IN_COMMON = 0.5;

    record ArmTime(double steps, double stalls) {
        static final ArmTime NONE = new ArmTime(0, 0);

        double total() {
            return steps + stalls;
        }

        ArmTime plus(ArmTime other) {
            return new ArmTime(steps + other.steps, stalls + other.stalls);
        }

        ArmTime times(double factor) {
            return new ArmTime(steps * factor, stalls * factor);
        }
    }

    /**
     * One of a block's four measured cycles.
     *
     * @param position the cycles that the block had run before it
     */
    record Sample(int position, Map<String, Timing> bands, double stallSeconds) {
        Timing band(String name) {
            return requireNonNull(bands.get(name));
        }

        double secondsIn(Set<String> names) {
            return names.stream().mapToDouble(name -> band(name).seconds()).sum();
        }

        double seconds() {
            return secondsIn(bands.keySet());
        }
    }

    /**
     * Empty when the cycles have too few like steps.
     *
     * @param outer the arm of the first and the last sample
     */
    static Optional<Comparison> of(Arm outer, List<Sample> block, double longestStall) {
        Set<String> common = new TreeSet<>(block.get(0).bands().keySet());
        block.forEach(sample -> common.retainAll(sample.bands().keySet()));
        if (block.stream().anyMatch(sample -> sample.secondsIn(common) < LEAST_IN_COMMON * sample.seconds())) {
            return Optional.empty();
        }
        // The outer cycles are interpolated to the time of the inner ones, so drift cancels even if a switch came late.
        double middle = (block.get(1).position() + block.get(2).position()) / 2.0;
        double late = (middle - block.get(0).position())
                / (block.get(3).position() - block.get(0).position());
        ArmTime outside = time(block, common, 0, 1 - late).plus(time(block, common, 3, late));
        ArmTime inside = time(block, common, 1, 0.5).plus(time(block, common, 2, 0.5));
        double scale = 2 / (outside.steps() + inside.steps());
        return Optional.of(
                outer == Arm.ENGINE
                        ? new Comparison(outside.times(scale), inside.times(scale), longestStall)
                        : new Comparison(inside.times(scale), outside.times(scale), longestStall));
    }

    /** One cycle's time for the block's mix of steps, with stalls in the proportion that the cycle had. */
    private static ArmTime time(List<Sample> block, Set<String> common, int index, double weight) {
        Sample sample = block.get(index);
        double steps = common.stream()
                .mapToDouble(name -> typicalSteps(block, name)
                        * sample.band(name).seconds()
                        / sample.band(name).steps())
                .sum();
        return new ArmTime(steps, steps * sample.stallSeconds() / sample.seconds()).times(weight);
    }

    /** The harmonic mean, which gives little weight to a band that some cycle hardly sampled. */
    private static double typicalSteps(List<Sample> block, String band) {
        return block.size()
                / block.stream()
                        .mapToDouble(sample -> 1.0 / sample.band(band).steps())
                        .sum();
    }
}

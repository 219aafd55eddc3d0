package dev.ballast.experts.rules.trial;

import dev.ballast.experts.rules.trial.Comparison.Sample;
import java.util.List;
import java.util.stream.Stream;

/**
 * A replica's way through one block: a cycle of the outer arm, two of the other, and one of the outer again. Each of the
 * three turns begins with cycles that are not measured. They bear the stall of the switch, which only the trial causes.
 *
 * @param position the cycles that it has run
 * @param warmed how many of them were the present turn's warm-up
 * @param longestStall as a share of its cycle, measured or not
 */
record Block(Arm outer, int position, int warmed, double longestStall, List<Sample> samples) {
    static Block startingWith(Arm outer) {
        return new Block(outer, 0, 0, 0, List.of());
    }

    static int cycles(int warmUpCycles) {
        return 4 + 3 * warmUpCycles;
    }

    Arm arm() {
        return samples.size() == 1 || samples.size() == 2 ? outer.other() : outer;
    }

    boolean complete() {
        return samples.size() == 4;
    }

    /** The replica ran the arm that it was asked to. */
    Block followed(TimedCycle cycle, int warmUpCycles) {
        double longest = Math.max(longestStall, cycle.stallShare());
        if (warmed < warmUpCycles) {
            return new Block(outer, position + 1, warmed + 1, longest, samples);
        }
        Sample sample = new Sample(position, cycle.bands(), cycle.stallSeconds());
        boolean turnGoesOn = samples.size() == 1;
        return new Block(
                outer,
                position + 1,
                turnGoesOn ? warmed : 0,
                longest,
                Stream.concat(samples.stream(), Stream.of(sample)).toList());
    }

    /** The cycle is of no use, so the turn warms up again. */
    Block missed() {
        return new Block(outer, position + 1, 0, longestStall, samples);
    }
}

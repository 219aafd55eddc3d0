package dev.ballast.experts.rules;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.experts.planner.StepTime;
import dev.ballast.experts.rules.rearrangement.Figures;
import org.jspecify.annotations.Nullable;

/**
 * How long a placement has served, and what the last move cost. The next placement is expected to last as long, so a
 * replica moves once staying has cost it as much as the move will. It is stored, so its field names are stored format.
 *
 * @param steps 0 if they are not known
 * @param cycleSteps those of the last cycle
 * @param stall null until the engine has reported one
 */
public record Tenure(
        double steps,
        double seconds,
        double cycleSteps,
        @Nullable Stall stall) {
    public static final Tenure NONE = new Tenure(0, 0, 0, null);

    /** How long serving stood still for so many moves. */
    public record Stall(double seconds, int moves) {
        /** One measurement cannot tell the fixed part from the transfers, so each is taken to be half. */
        double secondsFor(int otherMoves) {
            return seconds * (1 + (double) otherMoves / moves) / 2;
        }
    }

    public Tenure plusCycle(double moreSteps, double moreSeconds) {
        return new Tenure(steps + moreSteps, seconds + moreSeconds, moreSteps, stall);
    }

    public Tenure with(Stall measured) {
        return new Tenure(steps, seconds, cycleSteps, measured);
    }

    public Tenure anew() {
        return new Tenure(0, 0, cycleSteps, stall);
    }

    /** The longer of what the costs and the last move predict, or null if neither does. */
    public @Nullable Double stallSeconds(Figures figures) {
        Double priced = figures.stallSeconds();
        if (stall == null || figures.moves() == 0) {
            return priced;
        }
        return Math.max(stall.secondsFor(figures.moves()), requireNonNullElse(priced, 0.0));
    }

    /** What a plan saves in this long. Without a time it is the most that it could: as if steps were all experts. */
    public double savingSeconds(Figures figures, int moeLayers) {
        StepTime before = figures.timeBefore();
        return figures.gain() * (before == null || steps == 0 ? seconds : before.total() / 1e6 * moeLayers * steps);
    }
}

package dev.ballast.experts.rules.trial;

import dev.ballast.experts.rules.trial.Comparison.ArmTime;
import java.util.Optional;

/**
 * The sums of all comparisons so far, and what follows from them.
 *
 * <p>If the true speed-up is r, then z = engine - r x ballast has a mean of zero. The interval holds each r that a
 * sequential t-test of that mean does not reject (Fieller's method). The test is Lai's: the likelihood ratio, mixed over
 * a standard normal effect size, is a martingale, so the chance that it <em>ever</em> reaches 200 is at most 1 in 200.
 * The interval may therefore be looked at after every comparison. We call it 99%, as real noise is not normal.
 *
 * <p>Stalls can be large and rare, so that none has yet fallen in a measured cycle, and the variance seems small. The
 * switches show how large one can be, so the variance always includes one of that size.
 */
record Evidence(
        int comparisons,
        ArmTime engine,
        ArmTime ballast,
        double engineSquares,
        double ballastSquares,
        double products,
        double longestStall) {

    static final Evidence NONE = new Evidence(0, ArmTime.NONE, ArmTime.NONE, 0, 0, 0, 0);

    private static final double ERROR_RATE = 0.005;

    Evidence with(Comparison next) {
        double byEngine = next.engine().total();
        double byBallast = next.ballast().total();
        return new Evidence(
                comparisons + 1,
                engine.plus(next.engine()),
                ballast.plus(next.ballast()),
                engineSquares + byEngine * byEngine,
                ballastSquares + byBallast * byBallast,
                products + byEngine * byBallast,
                Math.max(longestStall, next.longestStall()));
    }

    Optional<Estimate> estimate() {
        if (comparisons == 0) {
            return Optional.empty();
        }
        double speedup = engine.total() / ballast.total();
        // The test keeps r while (sum of z)^2 <= bound x (sum of z^2), which is a r^2 - 2 b r + c <= 0.
        double bound =
                (comparisons + 1) * (1 - Math.pow(ERROR_RATE * ERROR_RATE / (comparisons + 1), 1.0 / comparisons));
        double a = ballast.total() * ballast.total() - bound * ballastSquares;
        double b = engine.total() * ballast.total() - bound * products;
        double unseenStall = longestStall / 2; // A cycle is half of an arm's time in a comparison.
        double c = engine.total() * engine.total() - bound * (engineSquares + unseenStall * unseenStall);
        if (a <= 0) {
            return Optional.of(new Estimate(comparisons, speedup, null, null));
        }
        double root = Math.sqrt(Math.max(0, b * b - a * c));
        return Optional.of(new Estimate(comparisons, speedup, Math.max(0, (b - root) / a), (b + root) / a));
    }

    /** The share of an arm's time that it stood still. Call it once there is a comparison. */
    double stallShare(Arm arm) {
        ArmTime time = arm == Arm.ENGINE ? engine : ballast;
        return time.stalls() / time.total();
    }
}

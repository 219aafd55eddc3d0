package dev.ballast.experts.rules.trial;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;

/** A trial on generated timings, judged after every comparison. Its replicas differ in speed, and their mix of steps changes. */
final class SimulatedTrial {
    /** What disturbs the timings, besides independent noise in each cycle. */
    enum Disturbance {
        NONE,
        /** Steps get 0.25% slower with each cycle, and plans come a cycle late. */
        DRIFT,
        /** All replicas share a random walk that decays by a tenth in each cycle, and a wave of 7 cycles. */
        CORRELATED,
        /** One cycle in 20 takes up to half as long again. */
        OUTLIERS,
        /** The engine stalls in every cycle and Ballast in one of five, for as long in all. Ballast also stalls whenever it takes over. */
        STALLS
    }

    record Outcome(Verdict verdict, int cycles, Estimate estimate) {}

    private static final Trial.Settings SETTINGS = new Trial.Settings(List.of(), 1, Duration.ofDays(1));
    private static final double STALL = 0.02;

    private final double speedup;
    private final double noise;
    private final Disturbance disturbance;

    SimulatedTrial(double speedup, double noise, Disturbance disturbance) {
        this.speedup = speedup;
        this.noise = noise;
        this.disturbance = disturbance;
    }

    Outcome run(long seed, int replicas, int mostCycles) {
        Random dice = new Random(new SplittableRandom(~seed).nextLong());
        Trial trial = Trial.starting(1, seed, SETTINGS, Instant.EPOCH);
        List<Participant> fleet = new ArrayList<>();
        Arm[] lastArms = new Arm[replicas];
        for (int replica = 0; replica < replicas; replica++) {
            fleet.add(Participant.joining(trial, replica, "r" + replica, timed(dice, Arm.ENGINE, 1, 0)));
        }
        double shared = 0;
        for (int cycle = 1; cycle <= mostCycles; cycle++) {
            shared = 0.9 * shared + noise * dice.nextGaussian();
            for (int replica = 0; replica < replicas; replica++) {
                Arm arm = fleet.get(replica).arm().orElseThrow();
                boolean switched = arm != lastArms[replica];
                lastArms[replica] = arm;
                double pace = (0.8 + 0.1 * (replica % 5))
                        * Math.exp(noise * dice.nextGaussian())
                        * slowdown(dice, cycle, shared)
                        / (arm == Arm.BALLAST ? speedup : 1);
                boolean late = disturbance == Disturbance.DRIFT && switched && arm == Arm.BALLAST;
                Participant.Step step = fleet.get(replica)
                        .after(trial, timed(dice, late ? null : arm, pace, stallShare(dice, arm, switched)));
                fleet.set(replica, step.next());
                if (step.comparison().isPresent()) {
                    trial = trial.with(step.comparison().get());
                    Estimate estimate = trial.estimate().orElseThrow();
                    if (estimate.verdict() != Verdict.RUNNING) {
                        return new Outcome(estimate.verdict(), cycle, estimate);
                    }
                }
            }
        }
        return new Outcome(Verdict.INCONCLUSIVE, mostCycles, trial.estimate().orElseThrow());
    }

    private double slowdown(Random dice, int cycle, double shared) {
        return switch (disturbance) {
            case DRIFT -> 1 + cycle / 400.0;
            case CORRELATED -> Math.exp(shared + noise * Math.sin(2 * Math.PI * cycle / 7));
            case OUTLIERS -> dice.nextInt(20) == 0 ? 1 + dice.nextDouble() / 2 : 1;
            default -> 1;
        };
    }

    private double stallShare(Random dice, Arm arm, boolean switched) {
        if (disturbance != Disturbance.STALLS) {
            return 0;
        }
        return arm == Arm.ENGINE ? STALL : switched || dice.nextInt(5) == 0 ? 5 * STALL : 0;
    }

    private static TimedCycle timed(Random dice, Arm ran, double pace, double stallShare) {
        int large = 100 + dice.nextInt(801);
        Timing smallSteps = new Timing(Timing.Phase.DECODE, 512, 1000 - large, (1000 - large) * 0.02 * pace);
        Timing largeSteps = new Timing(Timing.Phase.DECODE, 4096, large, large * 0.05 * pace);
        return new TimedCycle(
                ran, List.of(smallSteps, largeSteps), stallShare * (smallSteps.seconds() + largeSteps.seconds()));
    }
}

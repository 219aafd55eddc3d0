package dev.ballast.experts.rules.trial;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.ballast.experts.rules.trial.Comparison.ArmTime;
import dev.ballast.experts.rules.trial.SimulatedTrial.Disturbance;
import dev.ballast.experts.rules.trial.SimulatedTrial.Outcome;
import dev.ballast.experts.rules.trial.Timing.Phase;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class TrialStatisticsTest {
    @ParameterizedTest
    @EnumSource
    void withNoTrueGainAtMostOneVerdictInAHundredIsWrong(Disturbance disturbance) {
        assertThat(outcomes(1, disturbance, 1, 600))
                .filteredOn(each -> each.verdict() == Verdict.FASTER || each.verdict() == Verdict.SLOWER)
                .hasSizeLessThanOrEqualTo(6);
    }

    @ParameterizedTest
    @EnumSource
    void aGainAndALossOfThreePercentAreFound(Disturbance disturbance) {
        assertThat(outcomes(1.03, disturbance, 8, 20)).allMatch(each -> each.verdict() == Verdict.FASTER);
        assertThat(outcomes(0.97, disturbance, 8, 20)).allMatch(each -> each.verdict() == Verdict.SLOWER);
    }

    @Test
    void equalBalancersEndAsNoDifference() {
        assertThat(outcomes(1, Disturbance.DRIFT, 4, 20)).allMatch(each -> each.verdict() == Verdict.NO_DIFFERENCE);
    }

    @Test
    void driftCancelsEvenWhenASwitchComesLate() {
        // Both arms take 10 s, and 1 s more for each cycle that has passed.
        Comparison found = Comparison.of(
                        Arm.ENGINE, List.of(sample(1, 11, 0), sample(4, 14, 0), sample(5, 15, 0), sample(7, 17, 0)), 0)
                .orElseThrow();
        assertThat(found.engine().total() / found.ballast().total()).isCloseTo(1, within(1e-12));
    }

    @Test
    void stallsCountAgainstTheirArm() {
        Comparison found = Comparison.of(
                        Arm.BALLAST, List.of(sample(1, 10, 0), sample(3, 10, 2), sample(4, 10, 1), sample(6, 10, 0)), 0)
                .orElseThrow();
        assertThat(found.engine().total() / found.ballast().total()).isCloseTo(1.15, within(1e-12));
    }

    @Test
    void stepsOfAnotherPhaseOrSizeAreNotCompared() {
        for (Timing other : List.of(new Timing(Phase.PREFILL, 512, 100, 10), new Timing(Phase.DECODE, 1024, 100, 10))) {
            Comparison.Sample unlike = new Comparison.Sample(3, new TimedCycle(null, List.of(other), 0).bands(), 0);
            assertThat(Comparison.of(
                            Arm.ENGINE, List.of(sample(1, 10, 0), unlike, sample(4, 10, 0), sample(6, 10, 0)), 0))
                    .isEmpty();
        }
    }

    @Test
    void atTheEndsOfTheIntervalTheMixedLikelihoodRatioIsTwoHundred() {
        double[] engine = {1.05, 1.02, 1.04, 1.01, 1.03, 1.06, 1.02, 1.03, 1.0, 1.04, 1.05, 1.02};
        Evidence evidence = Evidence.NONE;
        for (double time : engine) {
            evidence = evidence.with(new Comparison(new ArmTime(time, 0), new ArmTime(2 - time, 0), 0));
        }
        Estimate estimate = evidence.estimate().orElseThrow();
        for (double end : new double[] {estimate.low(), estimate.high()}) {
            double sum = 0;
            double squares = 0;
            for (double time : engine) {
                sum += time - end * (2 - time);
                squares += Math.pow(time - end * (2 - time), 2);
            }
            double ratio = Math.pow(13 * squares / (13 * squares - sum * sum), 6) / Math.sqrt(13);
            assertThat(ratio).isCloseTo(200, within(1e-4));
        }
    }

    private static Comparison.Sample sample(int position, double seconds, double stall) {
        TimedCycle cycle = new TimedCycle(null, List.of(new Timing(Phase.DECODE, 512, 100, seconds)), stall);
        return new Comparison.Sample(position, cycle.bands(), stall);
    }

    private static List<Outcome> outcomes(double speedup, Disturbance disturbance, int replicas, int seeds) {
        SimulatedTrial trial = new SimulatedTrial(speedup, 0.01, disturbance);
        return LongStream.range(0, seeds)
                .mapToObj(seed -> trial.run(seed, replicas, 500))
                .toList();
    }
}

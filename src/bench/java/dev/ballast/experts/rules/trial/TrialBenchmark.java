package dev.ballast.experts.rules.trial;

import dev.ballast.experts.rules.trial.SimulatedTrial.Disturbance;
import dev.ballast.experts.rules.trial.SimulatedTrial.Outcome;
import java.util.List;
import java.util.Locale;
import java.util.stream.LongStream;

/** How often a trial's verdict is wrong, and how soon it finds a gain of 3%. The timings are generated. */
public final class TrialBenchmark {
    private static final int TRIALS = 2000;
    private static final int MOST_CYCLES = 1000;

    private TrialBenchmark() {}

    public static void main(String[] arguments) {
        System.out.println(
                "noise replicas disturbance | no gain: wrong, cycles | 3% gain: found, cycles (median, 90%)");
        for (double noise : new double[] {0.01, 0.03}) {
            for (int replicas : new int[] {1, 8}) {
                for (Disturbance disturbance : Disturbance.values()) {
                    List<Outcome> level = run(new SimulatedTrial(1, noise, disturbance), replicas, TRIALS);
                    List<Outcome> gain = run(new SimulatedTrial(1.03, noise, disturbance), replicas, TRIALS / 4);
                    System.out.printf(
                            Locale.ROOT,
                            "%4.0f%% %8d %-11s | %5.2f%% %5d | %5.1f%% %5d %5d%n",
                            100 * noise,
                            replicas,
                            disturbance,
                            percent(level, Verdict.FASTER) + percent(level, Verdict.SLOWER),
                            cycles(level, 0.5),
                            percent(gain, Verdict.FASTER),
                            cycles(gain, 0.5),
                            cycles(gain, 0.9));
                }
            }
        }
    }

    private static List<Outcome> run(SimulatedTrial trial, int replicas, int seeds) {
        return LongStream.range(0, seeds)
                .mapToObj(seed -> trial.run(seed, replicas, MOST_CYCLES))
                .toList();
    }

    private static double percent(List<Outcome> outcomes, Verdict verdict) {
        return 100.0
                * outcomes.stream().filter(each -> each.verdict() == verdict).count()
                / outcomes.size();
    }

    private static int cycles(List<Outcome> outcomes, double quantile) {
        return outcomes.stream().mapToInt(Outcome::cycles).sorted().toArray()[(int) (quantile * outcomes.size())];
    }
}

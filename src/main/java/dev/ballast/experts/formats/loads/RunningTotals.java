package dev.ballast.experts.formats.loads;

import dev.ballast.platform.Refusal;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.OptionalInt;
import java.util.stream.IntStream;

/**
 * Recorders that dump their totals since the start, as LMDeploy's and Megatron's do, look like steps in which no count
 * ever falls. Several ranks' series may follow one another or take turns, and a restart begins a series again.
 */
final class RunningTotals {
    /** Real steps of one size pass for totals once in 2 to this power. */
    private static final int TELLING_RISES = 12;

    private static final int MOST_SERIES = 1024;

    private RunningTotals() {}

    /** How many series take turns in these readings, if they are running totals. */
    static OptionalInt series(List<long[][]> readings) {
        return IntStream.rangeClosed(1, Math.max(1, Math.min(MOST_SERIES, readings.size() / 3)))
                .filter(series -> keepRising(readings, series))
                .findFirst();
    }

    private static boolean keepRising(List<long[][]> readings, int series) {
        long rises = 0;
        int restarts = 0;
        int continued = 0;
        for (int at = series; at < readings.size(); at++) {
            long[][] earlier = readings.get(at - series);
            long[][] later = readings.get(at);
            if (countAbove(earlier, later) == 0) {
                rises += countAbove(later, earlier);
                continued++;
            } else if (sum(later) < sum(earlier)) {
                restarts++;
            } else {
                return false;
            }
        }
        // Small and large steps in turn also rise and fall as a whole, but seldom rise twice in a row.
        return rises >= TELLING_RISES && (restarts == 0 || continued >= 2 * (restarts + series));
    }

    /** The tokens counted between the readings. A reading that added nothing is no step. */
    static List<long[][]> steps(List<long[][]> readings, int series) {
        List<long[][]> steps = new ArrayList<>(readings.subList(0, series));
        for (int at = series; at < readings.size(); at++) {
            long[][] earlier = readings.get(at - series);
            long[][] later = readings.get(at);
            if (countAbove(earlier, later) == 0) {
                steps.add(difference(later, earlier));
            } else if (sum(later) < sum(earlier)) {
                steps.add(later);
            } else {
                throw Refusal.invalid(
                        "step %d has more tokens than step %d, but fewer for some experts, so these are no running totals",
                        at, at - series);
            }
        }
        return JsonLoads.withoutUnusedSteps(steps);
    }

    private static long[][] difference(long[][] later, long[][] earlier) {
        return IntStream.range(0, later.length)
                .mapToObj(row -> IntStream.range(0, later[row].length)
                        .mapToLong(expert -> later[row][expert] - earlier[row][expert])
                        .toArray())
                .toArray(long[][]::new);
    }

    private static int countAbove(long[][] one, long[][] other) {
        int above = 0;
        for (int row = 0; row < one.length; row++) {
            for (int expert = 0; expert < one[row].length; expert++) {
                above += one[row][expert] > other[row][expert] ? 1 : 0;
            }
        }
        return above;
    }

    private static double sum(long[][] counts) {
        return Arrays.stream(counts)
                .flatMapToLong(Arrays::stream)
                .asDoubleStream()
                .sum();
    }
}

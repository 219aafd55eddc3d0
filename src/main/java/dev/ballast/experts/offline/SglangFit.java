package dev.ballast.experts.offline;

import dev.ballast.experts.formats.placements.PlacementExport;
import dev.ballast.experts.formats.placements.SglangReader;
import dev.ballast.experts.planner.Dispatch;
import dev.ballast.experts.planner.DispatchTable;
import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.Scorer;
import dev.ballast.experts.planner.Shape;
import dev.ballast.experts.planner.StepTime;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;

/**
 * Fits an export, layer by layer, to the shares that {@link SglangReader} gives its copies. It swaps only experts with
 * one copy, which leaves every draw as it was.
 */
final class SglangFit {
    /** Nearer to the mean than this, a swap would only disturb what the planner did for single steps. */
    private static final double CLOSE_ENOUGH = 1.001;

    private static final double NOTICEABLE = 0.005;
    private static final String UNEVEN = "SGLang's file reader shares tokens unevenly among copies, so this file";
    private static final String MAY_DO_WORSE = UNEVEN + " may do worse than the plan, which takes Ballast's plug-in.";

    private final int[] row;
    private final long[] loads;
    private final int size;
    private final boolean[] single;
    private final double[] rankLoads;

    /** Fits the export in place, unless that would harm the plan, and returns what its user should know. */
    static List<String> apply(PlacementExport export, PlanInput input, PlanReport report, boolean countsMoves) {
        Shape shape = input.shape();
        DispatchTable table = SglangReader.table(export, shape.nodes()).orElse(null);
        if (table == null) {
            return List.of(MAY_DO_WORSE);
        }
        StepTime planned = report.time();
        if (planned != null) {
            return noteOnTime(export, table, input, planned);
        }
        // Swaps between nodes would break ties, and any swap would add to a re-plan's moves.
        double balance =
                lowerPeaks(export, table, countsMoves ? 1 : shape.slots() / (shape.tied() ? shape.nodes() : 1));
        if (balance >= report.balance() - NOTICEABLE) {
            return List.of();
        }
        return List.of(String.format(
                Locale.ROOT,
                "%s gives a balance of %.4f, which may be worse than SGLang's own plan. The planned %.4f takes Ballast's"
                        + " plug-in, once it rebalances.%s",
                UNEVEN,
                balance,
                report.balance(),
                countsMoves ? " A plan with no start and no budget is fitted to the reader." : ""));
    }

    /** A plan for time is left as it is, since swaps that even out tokens would undo what it did for the traffic. */
    private static List<String> noteOnTime(
            PlacementExport export, DispatchTable table, PlanInput input, StepTime planned) {
        List<Integer> layers = input.planned();
        // Routing may have a draft layer, for which the file has no row.
        if (layers.get(layers.size() - 1) >= table.slots().length) {
            return List.of(MAY_DO_WORSE);
        }
        StepTime time = Scorer.of(
                        input.request(input.shape(), input.recording()).withDispatch(Dispatch.TABLE),
                        layers.stream().map(layer -> export.placement()[layer]).toArray(int[][]::new),
                        new DispatchTable(layers.stream()
                                .map(layer -> table.slots()[layer])
                                .toArray(int[][][]::new)))
                .time();
        return time == null || time.total() <= (1 + NOTICEABLE) * planned.total()
                ? List.of()
                : List.of(String.format(
                        Locale.ROOT,
                        "%s is predicted to take %.1f us. The planned %.1f takes Ballast's plug-in.",
                        UNEVEN,
                        time.total(),
                        planned.total()));
    }

    /** Swaps within each run of {@code reach} slots, where 1 changes nothing. Returns the balance that SGLang then has. */
    private static double lowerPeaks(PlacementExport export, DispatchTable table, int reach) {
        double means = 0;
        double peaks = 0;
        for (int layer = 0; layer < table.slots().length; layer++) {
            SglangFit fit = new SglangFit(export, layer, table.slots()[layer]);
            fit.lowerPeak(reach);
            means += fit.mean();
            peaks += fit.peak();
        }
        return peaks > 0 ? means / peaks : 1;
    }

    private SglangFit(PlacementExport export, int layer, int[][] slotsOfSenders) {
        row = export.placement()[layer];
        loads = export.loads()[layer];
        size = row.length / export.ranks();
        single = new boolean[row.length];
        for (int[] slots : Placements.slotsByExpert(row, export.experts())) {
            if (slots.length == 1) {
                single[slots[0]] = true;
            }
        }
        rankLoads = new double[export.ranks()];
        for (int expert = 0; expert < slotsOfSenders.length; expert++) {
            for (int slot : slotsOfSenders[expert]) {
                rankLoads[slot / size] += (double) loads[expert] / slotsOfSenders[expert].length;
            }
        }
    }

    private double mean() {
        return Arrays.stream(rankLoads).average().orElseThrow();
    }

    private double peak() {
        return rankLoads[busiest()];
    }

    private void lowerPeak(int reach) {
        double enough = CLOSE_ENOUGH * mean();
        int swaps = 0;
        while (swaps < row.length && peak() > enough && relieve(busiest(), reach)) {
            swaps++;
        }
    }

    private boolean relieve(int rank, int reach) {
        double best = rankLoads[rank];
        int from = -1;
        int to = -1;
        int first = rank * size / reach * reach;
        for (int slot = rank * size; slot < (rank + 1) * size; slot++) {
            for (int other = first; single[slot] && other < first + reach; other++) {
                double shift = (double) (loads[row[slot]] - loads[row[other]]);
                double peak = Math.max(rankLoads[rank] - shift, rankLoads[other / size] + shift);
                if (single[other] && peak < best) {
                    best = peak;
                    from = slot;
                    to = other;
                }
            }
        }
        if (from < 0) {
            return false;
        }
        int expert = row[from];
        double shift = (double) (loads[expert] - loads[row[to]]);
        rankLoads[rank] -= shift;
        rankLoads[to / size] += shift;
        row[from] = row[to];
        row[to] = expert;
        return true;
    }

    private int busiest() {
        int busiest = 0;
        for (int rank = 1; rank < rankLoads.length; rank++) {
            busiest = rankLoads[rank] > rankLoads[busiest] ? rank : busiest;
        }
        return busiest;
    }
}

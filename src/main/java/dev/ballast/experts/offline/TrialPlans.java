package dev.ballast.experts.offline;

import dev.ballast.experts.planner.DispatchTable;
import dev.ballast.experts.planner.Mode;
import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.Plan;
import dev.ballast.experts.planner.PlanRequest;
import dev.ballast.experts.planner.Scorer;
import dev.ballast.experts.planner.Shape;
import java.util.Arrays;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Estimates what a plan gives on steps that it was not made from, or with other slots. A trial plan is made for a few
 * layers, so that it adds little to the time, and without the last quarter of the steps if there are several. On those
 * steps it is compared with the real plan, and the real plan's figures are scaled by that ratio.
 */
final class TrialPlans {
    private static final int QUARTER = 4;
    private static final int FEWEST_LAYERS = 6;

    private final PlanInput input;
    private final Function<PlanRequest, Plan> planner;
    private final Plan real;
    private final int[] layers;
    private final Recording seen;
    private final Recording unseen;
    private final StepFigures fitted;
    private final StepFigures fittedOnUnseen;

    /** {@code fitted} are the real plan's figures on the whole recording. */
    TrialPlans(PlanInput input, Plan real, StepFigures fitted, Function<PlanRequest, Plan> planner) {
        this.input = input;
        this.real = real;
        this.fitted = fitted;
        this.planner = planner;
        layers = layersOf(input.recording());
        Recording sampled = input.recording().layers(layers);
        int cut = sampled.steps() - Math.max(1, sampled.steps() / QUARTER);
        seen = cut > 0 ? sampled.range(0, cut) : sampled;
        unseen = cut > 0 ? sampled.range(cut, sampled.steps()) : sampled;
        fittedOnUnseen = onUnseen(input.shape().slots(), rows(real.placement()), rows(real.table()));
    }

    /** The layers that a trial plans, spread evenly over those that have load. */
    static int[] layersOf(Recording recording) {
        long[][] total = recording.total();
        int[] loaded = IntStream.range(0, total.length)
                .filter(layer -> Arrays.stream(total[layer]).anyMatch(count -> count > 0))
                .toArray();
        int count = Math.min(loaded.length, Math.max(FEWEST_LAYERS, loaded.length / QUARTER));
        return count == 0
                ? new int[] {0}
                : IntStream.range(0, count)
                        .map(at -> loaded[(2 * at + 1) * loaded.length / (2 * count)])
                        .toArray();
    }

    /** The real plan on other steps. The trial may make as many moves as that plan made in its layers. */
    StepFigures heldOut(Mode mode) {
        PlanRequest trial = input.request(shape(input.shape().slots()), seen);
        if (mode != Mode.FRESH) {
            int[][] live = rows(input.live());
            trial = trial.withLive(live)
                    .withLiveTable(rows(input.liveTable()))
                    .withMode(mode)
                    .withMaxMoves(Placements.moves(
                            live, rows(real.placement()), input.shape().slotsPerRank()));
        }
        return estimate(planner.apply(trial));
    }

    Plan fresh(int slots) {
        return planner.apply(input.request(shape(slots), seen));
    }

    StepFigures estimate(Plan trial) {
        return fitted.scaled(fittedOnUnseen, onUnseen(trial.placement()[0].length, trial.placement(), trial.table()));
    }

    private StepFigures onUnseen(int slots, int[][] placement, @Nullable DispatchTable table) {
        return StepFigures.of(Scorer.of(input.scoring(shape(slots), unseen), placement, table));
    }

    private int[][] rows(int[][] placement) {
        return Arrays.stream(layers).mapToObj(layer -> placement[layer]).toArray(int[][]::new);
    }

    private @Nullable DispatchTable rows(@Nullable DispatchTable table) {
        return table == null
                ? null
                : new DispatchTable(Arrays.stream(layers)
                        .mapToObj(layer -> table.slots()[layer])
                        .toArray(int[][][]::new));
    }

    private Shape shape(int slots) {
        return input.shape(layers.length, slots);
    }
}

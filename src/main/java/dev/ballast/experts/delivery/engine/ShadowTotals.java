package dev.ballast.experts.delivery.engine;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.experts.planner.StepTime;
import dev.ballast.experts.rules.Serving;
import io.swagger.v3.oas.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** Ballast beside the engine's own balancer. Each placement is scored on the counts that came after it was chosen. */
@Schema(name = "ShadowComparison")
public record ShadowTotals(
        @Schema(description = "The cycles that were scored") long cycles,

        @Schema(description = "The mean over about the last 32 of them, on the engine's placements")
        double engineBalance,

        @Schema(description = "The same on the placements that Ballast would have had")
        double ballastBalance,

        long engineMoves,
        long ballastMoves,

        @Schema(
                description =
                        "The like mean of the predicted microseconds of a layer's step, where the costs are known")
        @Nullable
        StepTime engineTime,

        @Nullable StepTime ballastTime,

        @Schema(description = "How long the engine says that it stood still to rearrange, in all") @Nullable
        Double engineStallSeconds,

        @Schema(
                description =
                        "How long Ballast's moves are predicted to have taken, if the costs or the engine's stalls tell")
        @Nullable
        Double ballastStallSeconds) {

    static final ShadowTotals NONE = new ShadowTotals(0, 0, 0, 0, 0, null, null, null, null);
    private static final int CYCLES_IN_MEAN = 32;

    ShadowTotals plusCycle(Serving.Score engine, Serving.Score ballast) {
        StepTime engineStep = engine.time();
        StepTime ballastStep = ballast.time();
        return new ShadowTotals(
                cycles + 1,
                mean(engineBalance, engine.balance()),
                mean(ballastBalance, ballast.balance()),
                engineMoves,
                ballastMoves,
                engineStep == null || ballastStep == null ? null : mean(engineTime, engineStep),
                engineStep == null || ballastStep == null ? null : mean(ballastTime, ballastStep),
                engineStallSeconds,
                ballastStallSeconds);
    }

    ShadowTotals plusEngine(int moves, @Nullable Double stallSeconds) {
        return new ShadowTotals(
                cycles,
                engineBalance,
                ballastBalance,
                engineMoves + moves,
                ballastMoves,
                engineTime,
                ballastTime,
                sum(engineStallSeconds, stallSeconds),
                ballastStallSeconds);
    }

    ShadowTotals plusBallast(int moves, @Nullable Double stallSeconds) {
        return new ShadowTotals(
                cycles,
                engineBalance,
                ballastBalance,
                engineMoves,
                ballastMoves + moves,
                engineTime,
                ballastTime,
                engineStallSeconds,
                sum(ballastStallSeconds, stallSeconds));
    }

    private StepTime mean(@Nullable StepTime earlier, StepTime value) {
        return earlier == null
                ? value
                : StepTime.of(mean(earlier.compute(), value.compute()), mean(earlier.exchange(), value.exchange()));
    }

    private double mean(double earlier, double value) {
        return earlier + (value - earlier) / (double) Math.min(cycles + 1, CYCLES_IN_MEAN);
    }

    private static @Nullable Double sum(@Nullable Double earlier, @Nullable Double more) {
        return more == null ? earlier : Double.valueOf(requireNonNullElse(earlier, 0.0) + more);
    }
}

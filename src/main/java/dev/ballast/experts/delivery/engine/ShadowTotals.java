package dev.ballast.experts.delivery.engine;

import io.swagger.v3.oas.annotations.media.Schema;

/** Ballast beside the engine's own balancer. Each placement is scored on the counts that came after it was chosen. */
@Schema(name = "ShadowComparison")
public record ShadowTotals(
        @Schema(description = "The cycles that were scored") long cycles,

        @Schema(description = "The mean over them, on the engine's placements")
        double engineBalance,

        @Schema(description = "The same on the placements that Ballast would have had")
        double ballastBalance,

        long engineMoves,
        long ballastMoves) {
    static final ShadowTotals NONE = new ShadowTotals(0, 0, 0, 0, 0);

    ShadowTotals plusCycle(double engine, double ballast) {
        return new ShadowTotals(
                cycles + 1,
                engineBalance + (engine - engineBalance) / (cycles + 1),
                ballastBalance + (ballast - ballastBalance) / (cycles + 1),
                engineMoves,
                ballastMoves);
    }

    ShadowTotals plusMoves(int engine, int ballast) {
        return new ShadowTotals(cycles, engineBalance, ballastBalance, engineMoves + engine, ballastMoves + ballast);
    }
}

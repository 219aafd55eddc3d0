package dev.ballast.experts.delivery.engine;

import static java.util.Objects.requireNonNull;

import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.Routes;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.Placement;
import dev.ballast.experts.rules.loads.Windows;
import dev.ballast.experts.rules.rearrangement.Figures;
import dev.ballast.experts.rules.rearrangement.Rearrangement;
import io.swagger.v3.oas.annotations.media.Schema;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The placement that a replica is to hold next. */
record CycleAnswer(
        @Schema(description = "`[layer][slot]`. The one that was sent, when nothing should move")
        int[][] placement,

        @Schema(description = "The experts that ranks must receive")
        int moves,

        String reason,

        @Schema(description = "When true, the engine is to run its own balancer")
        boolean shadow,

        @Nullable Long rearrangement,
        @Nullable Double balanceBefore,
        @Nullable Double balanceAfter,

        @Schema(description = "If asked for: by layer, where to send the tokens of each expert that has several copies")
        @Nullable
        List<List<Route>> routes) {

    @Schema(name = "ExpertRoute")
    record Route(
            int expert,

            @Schema(description = "For each source rank, the slot to send to")
            int[] slots) {}

    static CycleAnswer of(ExpertJob job, Replica replica, boolean withRoutes) {
        Replica.LastCycle last = replica.last();
        if (last.outcome() == Replica.Outcome.MOVED) {
            Rearrangement answered = job.rearrangement(requireNonNull(replica.inFlight()));
            Placement next = job.planOf(answered).to();
            Figures figures = answered.figures();
            return new CycleAnswer(
                    next.experts(),
                    figures.moves(),
                    last.reason(),
                    false,
                    answered.id(),
                    figures.balanceBefore(),
                    figures.balanceAfter(),
                    withRoutes ? routes(job, next, job.planOf(answered).loads()) : null);
        }
        Placement held = Fleet.held(job, replica);
        return new CycleAnswer(
                held.experts(),
                0,
                last.reason(),
                last.outcome() == Replica.Outcome.SHADOWED,
                null,
                last.expected(),
                last.expected(),
                withRoutes ? routes(job, held, Windows.newest(job).sums()) : null);
    }

    private static List<List<Route>> routes(ExpertJob job, Placement placement, long[][] loads) {
        int[][] rows = placement.without(placement.rankSet().deadRanks());
        return IntStream.range(0, rows.length)
                .mapToObj(layer -> {
                    int[][] copies = Placements.slotsByExpert(rows[layer], loads[layer].length);
                    int[][] table =
                            Routes.table(placement.shape(), job.settings().dispatch(), rows[layer], loads[layer]);
                    return IntStream.range(0, copies.length)
                            .filter(expert -> copies[expert].length > 1)
                            .mapToObj(expert -> new Route(expert, table[expert]))
                            .toList();
                })
                .toList();
    }
}

package dev.ballast.experts.delivery.engine;

import static java.util.Objects.requireNonNull;

import dev.ballast.experts.planner.DispatchTable;
import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.Shape;
import dev.ballast.experts.planner.StepTime;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.ExpertSettings;
import dev.ballast.experts.rules.Placement;
import dev.ballast.experts.rules.Serving;
import dev.ballast.experts.rules.loads.Windows;
import dev.ballast.experts.rules.rearrangement.Figures;
import dev.ballast.experts.rules.rearrangement.Rearrangement;
import io.swagger.v3.oas.annotations.media.Schema;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The placement that a replica is to hold next. */
record CycleAnswer(
        @Schema(
                description =
                        "`[layer][slot]`. The one that was sent, when nothing should move. With `changesOnly` it is then null, as are `table` and `routes`")
        int @Nullable [][] placement,

        @Schema(description = "The layers whose placement or table changes")
        List<Integer> changedLayers,

        @Schema(description = "The experts that ranks must receive")
        int moves,

        String reason,

        @Schema(description = "What the engine's log should say once, such as why plans are for balance")
        List<String> notes,

        @Schema(description = "When true, the engine is to run its own balancer")
        boolean shadow,

        @Schema(description = "Whether this replica is to send `routing`")
        boolean sample,

        @Nullable Long rearrangement,
        @Nullable Double balanceBefore,
        @Nullable Double balanceAfter,

        @Schema(description = "The predicted microseconds of a layer's step, where the costs are known") @Nullable
        StepTime timeBefore,

        @Nullable StepTime timeAfter,

        @Schema(
                description =
                        "Names the placement's dispatch table. Null when the engine is to dispatch by its own rule")
        @Nullable
        String tableId,

        @Schema(description = "That table as `[layer][sender][expert]`, a slot, unless `routes` were asked for")
        int @Nullable [][][] table,

        @Schema(description = "If asked for: by layer, where to send the tokens of each expert that has several copies")
        @Nullable
        List<List<Route>> routes) {

    @Schema(name = "ExpertRoute")
    record Route(
            int expert,

            @Schema(description = "For each source rank, the slot to send to")
            int[] slots) {}

    /** How an engine wants its answer, and which table it has installed. */
    record Form(
            boolean routes, boolean changesOnly, @Nullable String tableId) {}

    /** Reads the stored answer, and returns the work of spelling it out, which needs no lock. */
    static Supplier<CycleAnswer> of(ExpertJob job, Replica replica, Form form) {
        Replica.LastCycle last = replica.last;
        Serving serving = replica.serving(job);
        Placement stored = Fleet.held(job, replica);
        Placement held =
                replica.isStarting() ? new Placement(stored.rankSet(), Placements.initial(stored.shape())) : stored;
        Rearrangement given =
                last.outcome() == Replica.Outcome.MOVED ? job.rearrangement(requireNonNull(replica.inFlight)) : null;
        boolean own = replica.runsOwnBalancer();
        Placement next = given != null
                ? job.planOf(given).to()
                : own ? new Placement(stored.rankSet(), stored.experts()) : stored;
        Figures figures = given == null ? null : given.figures();
        long[][] loads = given != null
                ? job.planOf(given).loads()
                : form.routes() && next.table() == null ? Windows.newest(job).sums() : new long[0][];
        StepTime time = replica.time;
        boolean sample = replica.samples;
        return () -> {
            List<Integer> changed = own ? List.of() : changedLayers(serving.settings(), held, next, form);
            boolean brief = form.changesOnly() && changed.isEmpty();
            DispatchTable table = next.table();
            return new CycleAnswer(
                    brief ? null : next.experts(),
                    changed,
                    figures == null ? 0 : figures.moves(),
                    last.reason(),
                    serving.notes(next.shape()),
                    own,
                    sample,
                    given == null ? null : given.id(),
                    figures == null ? last.expected() : Double.valueOf(figures.balanceBefore()),
                    last.expected(),
                    figures == null ? time : figures.timeBefore(),
                    figures == null ? time : figures.timeAfter(),
                    next.tableId(),
                    brief || table == null || form.routes()
                            ? null
                            : table.bySender(next.shape().ranks()),
                    brief || !form.routes() ? null : routes(serving, next, loads));
        };
    }

    /** An engine that lacks the table that goes with its placement, or has one too many, gets all layers. */
    private static List<Integer> changedLayers(ExpertSettings settings, Placement held, Placement next, Form form) {
        boolean all = form.changesOnly() && !Objects.equals(form.tableId(), held.tableId());
        boolean resized = held.shape().slots() != next.shape().slots();
        return IntStream.range(0, settings.layers())
                .filter(layer ->
                        resized || (!settings.denseLayers().contains(layer) && (all || held.differsIn(layer, next))))
                .boxed()
                .toList();
    }

    private static List<List<Route>> routes(Serving serving, Placement placement, long[][] loads) {
        int[][] rows = placement.living();
        return IntStream.range(0, rows.length)
                .mapToObj(layer -> routes(serving, placement, layer, rows[layer], loads))
                .toList();
    }

    private static List<Route> routes(Serving serving, Placement placement, int layer, int[] row, long[][] loads) {
        Shape shape = placement.shape();
        int[][] copies = Placements.slotsByExpert(row, shape.experts());
        DispatchTable table = placement.table();
        int[][] byRule = table == null ? serving.routesByOwnRule(shape, row, loads[layer]) : new int[0][];
        return IntStream.range(0, copies.length)
                .filter(expert -> copies[expert].length > 1)
                .mapToObj(expert -> new Route(
                        expert,
                        table == null
                                ? byRule[expert]
                                : IntStream.range(0, shape.ranks())
                                        .map(sender -> table.slot(layer, sender, expert))
                                        .toArray()))
                .toList();
    }
}

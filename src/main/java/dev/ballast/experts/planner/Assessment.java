package dev.ballast.experts.planner;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Measures a finished placement from scratch, so that no figure of a plan rests on the search's own bookkeeping. */
final class Assessment {
    private final PlanRequest request;
    private final Shape shape;
    private final int[][] placement;
    private final @Nullable DispatchTable table;
    private final List<LostExpert> fromDisk = new ArrayList<>();
    private int crossNodeMoves;

    Assessment(PlanRequest request, int[][] placement, @Nullable DispatchTable table) {
        this.table = table;
        this.request = request;
        this.shape = request.shape();
        this.placement = placement;
    }

    /** Without a curve, the plan's is the straight line from the live placement. */
    Plan toPlan(Bound bound, List<CurvePoint> curve, List<String> notes, double leastTime) {
        int[][] live = request.live();
        int[][] before = live;
        if (before == null) {
            before = new int[shape.layers()][];
            Arrays.fill(before, Placements.initialRow(shape.slots(), shape.experts()));
        }
        double balanceBefore = Scorer.of(request, before, request.liveTable()).balance();
        Scorer scorer = Scorer.of(request, placement, table);
        double balance = scorer.balance();
        int moves = 0;
        if (live != null) {
            moves = Placements.moves(live, placement, shape.slotsPerRank());
            for (int layer = 0; layer < live.length; layer++) {
                traceSources(layer, surviving(live[layer]));
            }
        }
        List<CurvePoint> points = new ArrayList<>(curve);
        if (!curve.isEmpty()) {
            points.remove(points.size() - 1);
        } else if (moves > 0) {
            points.add(new CurvePoint(0, balanceBefore));
        }
        points.add(new CurvePoint(moves, balance));
        return new Plan(
                placement,
                balanceBefore,
                balance,
                moves,
                crossNodeMoves,
                // Rounding can put a bound that is met a last digit below the balance.
                Math.abs(bound.balance() - balance) < 1e-9
                        ? new Bound(balance, bound.limit(), bound.explanation())
                        : bound,
                List.copyOf(points),
                List.copyOf(fromDisk),
                List.copyOf(notes),
                table,
                timing(before, scorer.time(), moves, leastTime));
    }

    private @Nullable Timing timing(int[][] start, @Nullable StepTime after, int moves, double leastTime) {
        Costs costs = request.costs();
        if (costs == null || after == null) {
            return null;
        }
        int[][] surviving = Arrays.stream(start).map(this::surviving).toArray(int[][]::new);
        StepTime before = Scorer.of(request, surviving, request.liveTable()).time();

        return new Timing(
                before,
                after,
                Math.min(costs.computeFixed() + costs.exchangeFixed() + leastTime, after.total()),
                before == null ? 0 : (before.total() - after.total()) * request.loadedLayers().length,
                moves == 0 ? Double.valueOf(0) : costs.price(start, placement, shape.slotsPerRank()));
    }

    private int[] surviving(int[] live) {
        int size = shape.slotsPerRank();
        int[] row = live.clone();
        for (int rank : request.deadRanks()) {
            if (rank * size < row.length) {
                Arrays.fill(row, rank * size, (rank + 1) * size, Placements.EMPTY);
            }
        }
        return row;
    }

    private void traceSources(int layer, int[] live) {
        int[] copies = Placements.copies(live, shape.experts());
        for (int expert = 0; expert < copies.length; expert++) {
            if (copies[expert] == 0) {
                fromDisk.add(new LostExpert(layer, expert));
            }
        }
        if (shape.nodes() == 1) {
            return;
        }
        int nodeSlots = shape.slots() / shape.nodes();
        int[] seenBelowNode = new int[shape.experts()];
        for (int node = 0; node < shape.nodes(); node++) {
            for (int slot = node * nodeSlots; slot < Math.min(live.length, (node + 1) * nodeSlots); slot++) {
                if (live[slot] != Placements.EMPTY) {
                    seenBelowNode[live[slot]] = node + 1;
                }
            }
            for (int slot = node * nodeSlots; slot < (node + 1) * nodeSlots; slot++) {
                int expert = placement[layer][slot];
                if (expert != Placements.EMPTY && copies[expert] > 0 && seenBelowNode[expert] != node + 1) {
                    crossNodeMoves++;
                }
            }
        }
    }
}

package dev.ballast.experts.planner;

import dev.ballast.platform.Refusal;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;

/** Plans placements. The same request gives the same plan on any number of threads. */
public final class Planner {
    private static final int SPARE_POINTS = 6;

    private final int threads;

    public Planner(int threads) {
        if (threads < 1) {
            throw Refusal.invalid("threads is %d, but must be 1 or more", threads);
        }
        this.threads = threads;
    }

    public Plan plan(PlanRequest request) {
        Shape shape = request.shape();
        long[][] loads = request.loads();
        int[][] live = request.live();
        int[][] start = live == null ? Placements.initial(shape) : live;
        int size = shape.slotsPerRank();
        IntStream layers = IntStream.range(0, shape.layers());
        int[][] placement = (threads > 1 ? layers.parallel() : layers)
                .mapToObj(layer -> pack(request, loads[layer], start[layer]))
                .toArray(int[][]::new);
        List<LostExpert> lost = new ArrayList<>();
        int moves = 0;
        for (int layer = 0; live != null && layer < live.length; layer++) {
            int[] surviving = Arrays.copyOf(live[layer], live[layer].length);
            for (int slot = 0; slot < surviving.length; slot++) {
                surviving[slot] = request.deadRanks().contains(slot / size) ? Placements.EMPTY : surviving[slot];
            }
            int[] copies = Placements.copies(surviving, shape.experts());
            for (int expert = 0; expert < copies.length; expert++) {
                if (copies[expert] == 0) {
                    lost.add(new LostExpert(layer, expert));
                }
            }
            int cost = Placements.rowMoves(live[layer], placement[layer], size);
            boolean forced = !request.deadRanks().isEmpty() || live[layer].length != shape.slots();
            boolean gains = peak(loads[layer], placement[layer], shape.ranks())
                    < peak(loads[layer], live[layer], live[layer].length / size);
            if (forced || (gains && cost <= request.maxMoves() - moves)) {
                moves += cost;
            } else {
                placement[layer] = Placements.repair(shape, live)[layer];
            }
        }
        Placements.validate(shape, placement);
        double balance = Placements.balance(loads, placement, shape.ranks());
        moves = live == null ? 0 : Placements.moves(live, placement, size);
        return new Plan(
                placement,
                Placements.balance(loads, start, start[0].length / size),
                balance,
                moves,
                shape.nodes() > 1 ? moves : 0,
                new Bound(1, Limit.NONE, "no limit is known"),
                List.of(new CurvePoint(moves, balance)),
                lost,
                List.of());
    }

    /** What more memory would buy: fresh plans from the fewest slots that hold the model upward. */
    public List<SparePoint> spareSlotCurve(PlanRequest request) {
        Shape shape = request.shape();
        List<SparePoint> points = new ArrayList<>();
        for (int more = 0;
                more < SPARE_POINTS && shape.slotsPerRank() + more <= shape.experts() / shape.nodes();
                more++) {
            int slots = shape.slots() + more * shape.ranks();
            Shape larger =
                    new Shape(shape.layers(), shape.experts(), shape.ranks(), slots, shape.nodes(), shape.groups());
            points.add(new SparePoint(
                    slots, plan(PlanRequest.of(larger, request.loads())).balance()));
        }
        return points;
    }

    private static double peak(long[] loads, int[] row, int ranks) {
        return Arrays.stream(Placements.rankLoads(loads, row, ranks)).max().orElse(0);
    }

    private static int[] pack(PlanRequest request, long[] loads, int[] old) {
        Shape shape = request.shape();
        int size = shape.slotsPerRank();
        int parts = shape.tied() && request.deadRanks().isEmpty() && shape.groups() % shape.nodes() == 0
                ? shape.nodes()
                : 1;
        int[] row = new int[shape.slots()];
        Arrays.fill(row, Placements.EMPTY);
        for (int part = 0; part < parts; part++) {
            int[] ranks = IntStream.range(part * shape.ranks() / parts, (part + 1) * shape.ranks() / parts)
                    .filter(rank -> !request.deadRanks().contains(rank))
                    .toArray();
            int first = part * shape.experts() / parts;
            int[] copies = new int[shape.experts() / parts];
            Arrays.fill(copies, 1);
            for (int spare = ranks.length * size - copies.length; spare > 0; spare--) {
                int best = -1;
                for (int e = 0; e < copies.length; e++) {
                    if (copies[e] < ranks.length
                            && (best < 0
                                    || (double) loads[first + e] / copies[e]
                                            > (double) loads[first + best] / copies[best])) {
                        best = e;
                    }
                }
                copies[best]++;
            }
            int[] items = IntStream.range(0, copies.length)
                    .boxed()
                    .sorted(Comparator.comparingDouble(e -> -(double) loads[first + e] / copies[e]))
                    .flatMapToInt(e -> IntStream.range(0, copies[e]).map(copy -> first + e))
                    .toArray();
            double[] sums = new double[shape.ranks()];
            for (int round = 0; round < size; round++) {
                List<Integer> open =
                        new ArrayList<>(Arrays.stream(ranks).boxed().toList());
                open.sort(Comparator.comparingDouble(rank -> sums[rank]));
                for (int item = round * ranks.length; item < (round + 1) * ranks.length; item++) {
                    int at = 0;
                    while (Placements.holds(row, open.get(at) * size, (open.get(at) + 1) * size, items[item])) {
                        at++;
                    }
                    int rank = open.remove(at);
                    row[rank * size + round] = items[item];
                    sums[rank] += (double) loads[items[item]] / copies[items[item] - first];
                }
            }
        }
        for (int pass = 0; pass < size; pass++) {
            for (int slot = 0; slot < Math.min(old.length, row.length); slot++) {
                int first = slot - slot % size;
                for (int other = first; other < first + size; other++) {
                    if (row[other] == old[slot] && row[other] != old[other]) {
                        row[other] = row[slot];
                        row[slot] = old[slot];
                    }
                }
            }
        }
        return row;
    }
}

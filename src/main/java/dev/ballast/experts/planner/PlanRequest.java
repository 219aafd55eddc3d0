package dev.ballast.experts.planner;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.DoubleConsumer;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/** What to plan. Each {@code with} method checks its argument and returns a copy; arrays are shared, not copied. */
public final class PlanRequest {
    /** The price of a move, unless {@link #withMovePrice} gives another. */
    public static final double MOVE_PRICE = 0.4;

    private final Shape shape;
    private final long[][] loads;
    private List<long[][]> earlier = List.of();
    private int @Nullable [][] live;
    private int maxMoves = Integer.MAX_VALUE;
    private Set<Integer> deadRanks = Set.of();
    private @Nullable IntConsumer progress;
    private Mode mode = Mode.REPLAN;
    private Dispatch dispatch = Dispatch.EVEN;
    private List<long[][]> steps = List.of();
    private @Nullable Routing routing;
    private double hopCost = StepCost.HOP_COST;
    private double movePrice = MOVE_PRICE;

    private PlanRequest(Shape shape, long[][] loads) {
        this.shape = shape;
        this.loads = loads;
    }

    public static PlanRequest of(Shape shape, long[][] loads) {
        requireLoads(shape, loads);
        return new PlanRequest(shape, loads);
    }

    /** The windows before the loads. With them the plan aims at the next window rather than at the newest. */
    public PlanRequest withEarlier(List<long[][]> windowsOldestFirst) {
        for (long[][] window : windowsOldestFirst) {
            requireLoads(shape, window);
        }
        PlanRequest copy = copy();
        copy.earlier = List.copyOf(windowsOldestFirst);
        return copy;
    }

    /**
     * The placement to start from. It may have another number of ranks of the same size, hold an expert twice on a
     * rank or not at all, and break the groups' ties.
     */
    public PlanRequest withLive(int[][] placement) {
        Placements.requireWholeRanks(shape, placement);
        PlanRequest copy = copy();
        copy.live = placement;
        return copy;
    }

    /** The budget over all layers. Moves that a valid placement needs are made even beyond it. */
    public PlanRequest withMaxMoves(int moves) {
        if (moves < 0) {
            throw Refusal.invalid("the budget is %d moves, but must be 0 or more", moves);
        }
        PlanRequest copy = copy();
        copy.maxMoves = moves;
        return copy;
    }

    /** Ranks that can neither hold nor send experts. To name one that a resize drops, give the live placement first. */
    public PlanRequest withDeadRanks(Set<Integer> ranks) {
        int known = Math.max(shape.ranks(), live == null ? 0 : live[0].length / shape.slotsPerRank());
        int left = shape.ranks();
        for (int rank : new TreeSet<>(ranks)) {
            if (rank < 0 || rank >= known) {
                throw Refusal.invalid("dead rank %d does not exist; ranks go from 0 to %d", rank, known - 1);
            }
            left -= rank < shape.ranks() ? 1 : 0;
        }
        int size = shape.slotsPerRank();
        if (left * size < shape.experts()) {
            throw Refusal.invalid(
                    "the %s left on %s cannot hold %d experts; %s would",
                    Words.count((long) left * size, "slot"),
                    Words.count(left, "rank"),
                    shape.experts(),
                    Words.count((shape.experts() + size - 1) / size, "rank"));
        }
        PlanRequest copy = copy();
        copy.deadRanks = Set.copyOf(ranks);
        return copy;
    }

    /** Hears how many layers are done, in rising order, from one planning thread at a time. */
    public PlanRequest withProgress(IntConsumer layersDone) {
        PlanRequest copy = copy();
        copy.progress = layersDone;
        return copy;
    }

    /**
     * As {@link #withProgress}, but hears the part that is done, from 0 to 1. It has a name of its own because a lambda
     * would fit both.
     */
    public PlanRequest withFractionDone(DoubleConsumer done) {
        return withProgress(layers -> done.accept((double) layers / shape.layers()));
    }

    /** How the engine picks among copies. The plan is made for it, and its balances are under it. */
    public PlanRequest withDispatch(Dispatch newDispatch) {
        PlanRequest copy = copy();
        copy.dispatch = newDispatch;
        return copy;
    }

    /** The counts of single steps, all or a sample. The plan then lowers the busiest rank of each, not of their sum. */
    public PlanRequest withSteps(List<long[][]> singleSteps) {
        for (long[][] step : singleSteps) {
            requireLoads(shape, step);
        }
        PlanRequest copy = copy();
        copy.steps = List.copyOf(singleSteps);
        return copy;
    }

    /** A sample of single tokens. The plan then lowers the {@link StepCost}, hops included. */
    public PlanRequest withRouting(Routing tokens) {
        tokens.requireFits(shape);
        PlanRequest copy = copy();
        copy.routing = tokens;
        return copy;
    }

    /** A hop's time in picks, {@value StepCost#HOP_COST} unless given. It counts only with routing. */
    public PlanRequest withHopCost(double picks) {
        StepCost.requireHopCost(picks);
        PlanRequest copy = copy();
        copy.hopCost = picks;
        return copy;
    }

    /**
     * What a {@link Mode#PRICED} plan must gain by its moves: to move 1% of a layer's slots, it must expect to lower
     * the layer's busiest rank (or its step cost) by this many percent of the mean rank load.
     */
    public PlanRequest withMovePrice(double price) {
        if (!(price >= 0 && price <= 1000)) {
            throw Refusal.invalid("the price of a move is %s, but must be from 0 to 1000", price);
        }
        PlanRequest copy = copy();
        copy.movePrice = price;
        return copy;
    }

    public PlanRequest withMode(Mode newMode) {
        PlanRequest copy = copy();
        copy.mode = newMode;
        return copy;
    }

    public Shape shape() {
        return shape;
    }

    /** Without a live placement every plan is fresh. */
    public Mode mode() {
        return live == null ? Mode.FRESH : mode;
    }

    public Dispatch dispatch() {
        return dispatch;
    }

    List<long[][]> steps() {
        return steps;
    }

    @Nullable
    Routing routing() {
        return routing;
    }

    /** Whether more is known than the sum of the steps. */
    boolean hasSamples() {
        return routing != null || !steps.isEmpty();
    }

    double hopCost() {
        return hopCost;
    }

    double movePrice() {
        return movePrice;
    }

    long[][] loads() {
        return loads;
    }

    List<long[][]> earlier() {
        return earlier;
    }

    int @Nullable [][] live() {
        return live;
    }

    int maxMoves() {
        return maxMoves;
    }

    Set<Integer> deadRanks() {
        return deadRanks;
    }

    @Nullable
    IntConsumer progress() {
        return progress;
    }

    private PlanRequest copy() {
        PlanRequest copy = new PlanRequest(shape, loads);
        copy.earlier = earlier;
        copy.live = live;
        copy.maxMoves = maxMoves;
        copy.deadRanks = deadRanks;
        copy.progress = progress;
        copy.mode = mode;
        copy.dispatch = dispatch;
        copy.steps = steps;
        copy.routing = routing;
        copy.hopCost = hopCost;
        copy.movePrice = movePrice;
        return copy;
    }

    static void requireLoads(Shape shape, long[][] loads) {
        if (loads.length != shape.layers()) {
            throw Refusal.invalid(
                    "the loads have %s, but the model has %d", Words.count(loads.length, "layer"), shape.layers());
        }
        for (int layer = 0; layer < loads.length; layer++) {
            long[] row = loads[layer];
            if (row.length != shape.experts()) {
                throw Refusal.invalid(
                        "layer %d of the loads has %s, but the model has %d",
                        layer, Words.count(row.length, "expert"), shape.experts());
            }
            for (int expert = 0; expert < row.length; expert++) {
                if (row[expert] < 0) {
                    throw Refusal.invalid(
                            "layer %d, expert %d has load %d, but a load must be 0 or more",
                            layer, expert, row[expert]);
                }
            }
        }
    }
}

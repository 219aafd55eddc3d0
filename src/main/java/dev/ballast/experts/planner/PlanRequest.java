package dev.ballast.experts.planner;

import dev.ballast.experts.planner.workload.RouterGroups;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** What to plan. Each {@code with} method checks its argument and returns a copy; arrays are shared, not copied. */
public final class PlanRequest implements Cloneable {
    /** The price of a move, unless {@link #withMovePrice} gives another. */
    public static final double MOVE_PRICE = 0.4;

    public static final int MAX_BATCH = 1 << 24;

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
    private @Nullable Costs costs;
    private int batch;
    private int picks;
    private @Nullable DispatchTable liveTable;
    private boolean sharedTable;
    private long horizon;
    private @Nullable RouterGroups routerGroups;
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

    /** A sample of single tokens. It shows which experts rise together, and which can share a token's copy. */
    public PlanRequest withRouting(Routing tokens) {
        tokens.requireFits(shape);
        PlanRequest copy = copy();
        copy.routing = tokens;
        return copy;
    }

    /** With costs the plan lowers the time of a step, and needs a batch. With null it balances tokens. */
    public PlanRequest withCosts(@Nullable Costs newCosts) {
        PlanRequest copy = copy();
        copy.costs = newCosts;
        return copy;
    }

    /** The tokens of a step, over all ranks, and the experts that each picks. Routing brings its own. */
    public PlanRequest withBatch(int tokens, int picksOfToken) {
        if (tokens < 1 || tokens > MAX_BATCH) {
            throw Refusal.invalid("the batch is %d tokens, but must be from 1 to %d", tokens, MAX_BATCH);
        }
        if (picksOfToken < 1 || picksOfToken > shape.experts()) {
            throw Refusal.invalid("picks is %d, but must be from 1 to the %d experts", picksOfToken, shape.experts());
        }
        PlanRequest copy = copy();
        copy.batch = tokens;
        copy.picks = picksOfToken;
        return copy;
    }

    /**
     * The model's router picks within so many of its groups of consecutive experts. Where a token's picks can share a
     * copy, the plan then keeps groups together if that is faster. Unlike {@link Shape#groups}, this forces nothing.
     */
    public PlanRequest withRouterGroups(int groups, int groupsOfToken) {
        if (groups < 1 || shape.experts() % groups != 0 || groupsOfToken < 1 || groupsOfToken > groups) {
            throw Refusal.invalid(
                    "a router cannot choose %d of %d equal groups of %d experts",
                    groupsOfToken, groups, shape.experts());
        }
        PlanRequest copy = copy();
        copy.routerGroups = groupsOfToken < groups ? new RouterGroups(groups, groupsOfToken) : null;
        return copy;
    }

    /** The live placement's table, if it has one. A re-plan under {@link Dispatch#TABLE} starts from it. */
    public PlanRequest withLiveTable(@Nullable DispatchTable table) {
        if (table != null) {
            table.requireFits(shape);
        }
        PlanRequest copy = copy();
        copy.liveTable = table;
        return copy;
    }

    /** Whether all senders must have the same table, as ranks that route the same tokens must. */
    public PlanRequest withSharedTable(boolean shared) {
        PlanRequest copy = copy();
        copy.sharedTable = shared;
        return copy;
    }

    /**
     * The steps until the next plan. If the costs have an {@code expertTransfer}, a {@link Mode#PRICED} plan makes only
     * the moves that repay it in so many steps, times the windows for which the load has been steady.
     */
    public PlanRequest withHorizon(long stepsUntilNextPlan) {
        if (stepsUntilNextPlan < 1) {
            throw Refusal.invalid("the horizon is %d steps, but must be 1 or more", stepsUntilNextPlan);
        }
        PlanRequest copy = copy();
        copy.horizon = stepsUntilNextPlan;
        return copy;
    }

    /**
     * What a {@link Mode#PRICED} plan must at least gain by its moves. To move 1% of
     * a layer's slots, it must expect to gain this many percent of the mean rank load, or half as many of the least time of a step.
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

    public List<long[][]> steps() {
        return steps;
    }

    public @Nullable Routing routing() {
        return routing;
    }

    /** Null unless the router has groups and they bear on the traffic. */
    public @Nullable RouterGroups routerGroups() {
        return costs != null && costs.exchange().sharesCopies() ? routerGroups : null;
    }

    /** Whether all that matters is the sum of the shares on each rank, which the fast descent evens out. */
    boolean isForBalance() {
        return costs == null && routing == null && steps.isEmpty() && dispatch != Dispatch.TABLE;
    }

    public @Nullable Costs costs() {
        return costs;
    }

    /** 0 if it is unknown, as {@link #picks} then is. */
    public int batch() {
        return routing == null ? batch : routing.batch();
    }

    public int picks() {
        return routing == null ? picks : routing.picks();
    }

    public @Nullable DispatchTable liveTable() {
        return liveTable;
    }

    public boolean sharedTable() {
        return sharedTable;
    }

    /** 0 if it is unknown. */
    public long horizon() {
        return horizon;
    }

    public int[] loadedLayers() {
        return IntStream.range(0, loads.length)
                .filter(layer -> Arrays.stream(loads[layer]).anyMatch(load -> load > 0))
                .toArray();
    }

    void requireBatch() {
        if (costs != null && batch() == 0) {
            throw Refusal.invalid(
                    "the time of a step depends on its size; give the batch and the picks with the costs");
        }
    }

    public double movePrice() {
        return movePrice;
    }

    public long[][] loads() {
        return loads;
    }

    List<long[][]> earlier() {
        return earlier;
    }

    int @Nullable [][] live() {
        return live;
    }

    public int maxMoves() {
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
        try {
            return (PlanRequest) clone();
        } catch (CloneNotSupportedException impossible) {
            throw new AssertionError(impossible);
        }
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

package dev.ballast.experts.planner;

import com.google.ortools.Loader;
import com.google.ortools.sat.BoolVar;
import com.google.ortools.sat.CpModel;
import com.google.ortools.sat.CpSolver;
import com.google.ortools.sat.CpSolverStatus;
import com.google.ortools.sat.IntVar;
import com.google.ortools.sat.LinearExpr;
import com.google.ortools.sat.LinearExprBuilder;
import java.util.Arrays;
import java.util.Random;

/** The best balance of a one-layer request on up to six ranks, proved by CP-SAT. It shares no code with the planner. */
final class Optimum {
    /** Every number of copies divides it, so shares are whole numbers. */
    private static final int SCALE = 60;

    private final CpModel model;
    private final Shape shape;
    private final long[] loads;
    private final BoolVar[][] holds;

    private Optimum(PlanRequest request) {
        Loader.loadNativeLibraries();
        model = new CpModel();
        shape = request.shape();
        loads = request.loads()[0];
        holds = new BoolVar[shape.experts()][shape.ranks()];
        for (BoolVar[] onRanks : holds) {
            Arrays.setAll(onRanks, rank -> model.newBoolVar(""));
        }
    }

    static double balance(PlanRequest request) {
        Optimum optimum = new Optimum(request);
        if (request.shape().tied()) {
            optimum.tieGroups();
        }
        if (request.live() != null) {
            optimum.limitMoves(request.live()[0], request.maxMoves());
        }
        return optimum.solve();
    }

    /** A generated case that is small enough to solve and too coarse to balance perfectly. */
    static PlanRequest smallCase(Random random, boolean tied, boolean budgeted) {
        int ranks = tied ? 4 : 3 + random.nextInt(2);
        int slots = ranks * (2 + random.nextInt(2));
        int experts = tied ? 8 : slots - random.nextInt(4);
        Shape shape = new Shape(1, experts, ranks, slots, tied ? 2 : 1, tied ? 4 : 0);
        PlanRequest request = PlanRequest.of(shape, Workloads.skewed(random, 1, experts, 0.8));
        if (!budgeted) {
            return request;
        }
        Plan earlier = new Planner(1).plan(PlanRequest.of(shape, Workloads.skewed(random, 1, experts, 0.8)));
        return request.withLive(earlier.placement()).withMaxMoves(1 + random.nextInt(4));
    }

    private void tieGroups() {
        int groupSize = shape.experts() / shape.groups();
        for (int group = 0; group < shape.groups(); group++) {
            BoolVar[] onNode = new BoolVar[shape.nodes()];
            Arrays.setAll(onNode, node -> model.newBoolVar(""));
            model.addExactlyOne(onNode);
            for (int expert = group * groupSize; expert < (group + 1) * groupSize; expert++) {
                for (int rank = 0; rank < shape.ranks(); rank++) {
                    model.addImplication(holds[expert][rank], onNode[shape.nodeOf(rank)]);
                }
            }
        }
    }

    private void limitMoves(int[] live, int budget) {
        LinearExprBuilder staying = LinearExpr.newBuilder();
        for (int slot = 0; slot < live.length; slot++) {
            staying.add(holds[live[slot]][slot / shape.slotsPerRank()]);
        }
        model.addGreaterOrEqual(staying, (long) live.length - budget);
    }

    private double solve() {
        long total = SCALE * Arrays.stream(loads).sum();
        IntVar peak = model.newIntVar(total / shape.ranks(), total, "");
        LinearExprBuilder[] load = new LinearExprBuilder[shape.ranks()];
        Arrays.setAll(load, rank -> LinearExpr.newBuilder());
        for (int expert = 0; expert < shape.experts(); expert++) {
            addShares(expert, load);
        }
        for (int rank = 0; rank < shape.ranks(); rank++) {
            LinearExprBuilder held = LinearExpr.newBuilder();
            for (BoolVar[] onRanks : holds) {
                held.add(onRanks[rank]);
            }
            model.addEquality(held, shape.slotsPerRank());
            model.addLessOrEqual(load[rank], peak);
        }
        model.minimize(peak);
        CpSolver solver = new CpSolver();
        solver.getParameters().setNumWorkers(1).setLinearizationLevel(0);
        CpSolverStatus status = solver.solve(model);
        if (status != CpSolverStatus.OPTIMAL) {
            throw new IllegalStateException("CP-SAT ended as " + status);
        }
        return (double) total / shape.ranks() / solver.objectiveValue();
    }

    private void addShares(int expert, LinearExprBuilder[] load) {
        int most = Math.min(shape.ranks(), shape.slots() - shape.experts() + 1);
        BoolVar[] hasCopies = new BoolVar[most];
        LinearExprBuilder[] onRank = new LinearExprBuilder[shape.ranks()];
        Arrays.setAll(onRank, rank -> LinearExpr.newBuilder());
        for (int copies = 1; copies <= most; copies++) {
            hasCopies[copies - 1] = model.newBoolVar("");
            LinearExprBuilder placed = LinearExpr.newBuilder();
            for (int rank = 0; rank < shape.ranks(); rank++) {
                BoolVar here = model.newBoolVar("");
                placed.add(here);
                onRank[rank].add(here);
                load[rank].addTerm(here, SCALE / copies * loads[expert]);
            }
            model.addEquality(placed, LinearExpr.term(hasCopies[copies - 1], copies));
        }
        model.addExactlyOne(hasCopies);
        for (int rank = 0; rank < shape.ranks(); rank++) {
            model.addEquality(onRank[rank], holds[expert][rank]);
        }
    }
}

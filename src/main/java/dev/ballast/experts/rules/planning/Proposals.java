package dev.ballast.experts.rules.planning;

import dev.ballast.experts.planner.DispatchTable;
import dev.ballast.experts.planner.Mode;
import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.Plan;
import dev.ballast.experts.planner.PlanRequest;
import dev.ballast.experts.planner.Planner;
import dev.ballast.experts.planner.Policy;
import dev.ballast.experts.planner.Routing;
import dev.ballast.experts.planner.Shape;
import dev.ballast.experts.planner.StepTime;
import dev.ballast.experts.planner.Timing;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.ExpertSettings;
import dev.ballast.experts.rules.Owner;
import dev.ballast.experts.rules.Placement;
import dev.ballast.experts.rules.RankSet;
import dev.ballast.experts.rules.Serving;
import dev.ballast.experts.rules.Tenure;
import dev.ballast.experts.rules.loads.RoutingSamples;
import dev.ballast.experts.rules.loads.Windows;
import dev.ballast.experts.rules.rearrangement.RearrangementPlan;
import dev.ballast.platform.Refusal;
import java.util.Arrays;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Puts an owner's question to Ballast's planner. Each method reads the job now, and returns work that can run under no lock. */
public final class Proposals {
    private static final Planner PLANNER = new Planner(Runtime.getRuntime().availableProcessors());

    /**
     * What a plan is made from.
     *
     * @param windows oldest first
     * @param steps a sample of single steps, or none
     */
    public record Workload(
            List<long[][]> windows,
            List<long[][]> steps,
            @Nullable Routing routing) {}

    private Proposals() {}

    /** For a trigger. A plan for other ranks is awaited, so it goes by counts alone, which is fastest. */
    public static Supplier<Proposal> prepare(ExpertJob job, Owner owner, RankSet target, TriggerRequest asked) {
        Mode mode = asked.mode();
        Integer budget = asked.maxMoves();
        if (mode == Mode.FRESH && budget != null) {
            throw Refusal.invalid(
                    "a FRESH plan cannot keep to maxMoves %d; ask for REPLAN, or leave the budget out", budget);
        }
        Workload workload = new Workload(
                Windows.recent(job),
                List.of(),
                target.equals(owner.placement().rankSet())
                        ? RoutingSamples.current(job).orElse(null)
                        : null);
        PlanRequest request = request(owner, target, workload, owner.afresh() && budget == null);
        request = budget == null ? request : request.withMaxMoves(budget);
        return planning(
                owner,
                target,
                workload,
                mode == null ? request : request.withEarlier(List.of()).withMode(mode));
    }

    public static Supplier<Proposal> prepare(Owner owner, RankSet target, Workload workload) {
        return planning(owner, target, workload, request(owner, target, workload, owner.afresh()));
    }

    /** Built before the work, so that a question without an answer is refused before anything is stored. */
    private static PlanRequest request(Owner owner, RankSet target, Workload workload, boolean afresh) {
        Serving serving = owner.serving();
        ExpertSettings settings = serving.settings();
        Placement from = owner.placement();
        Shape shape = target.shape();
        List<long[][]> windows =
                workload.windows().stream().map(settings::moeRows).toList();
        PlanRequest plain = Policy.request(
                        serving.plannerShape(shape),
                        windows,
                        settings.moeRows(from.without(target.deadRanks())),
                        afresh && settings.maxMoves() == null && target.equals(from.rankSet()))
                .withDeadRanks(target.deadRanks().headSet(shape.ranks()))
                .withSteps(workload.steps().stream().map(settings::moeRows).toList());
        PlanRequest request = settings.limit(serving.applyTo(plain, shape));
        DispatchTable table = from.table();
        if (table != null && target.equals(from.rankSet())) {
            request = request.withLiveTable(new DispatchTable(settings.moeRows(table.slots())));
        }
        Tenure tenure = owner.tenure();
        if (tenure != null && tenure.cycleSteps() >= 1) {
            request = request.withHorizon(Math.round(tenure.cycleSteps()));
        }
        Routing routing = workload.routing();
        return routing == null ? request : request.withRouting(serving.inSteps(routing));
    }

    private static Supplier<Proposal> planning(Owner owner, RankSet target, Workload workload, PlanRequest request) {
        Serving serving = owner.serving();
        Placement from = owner.placement();
        long[][] loads = workload.windows().get(workload.windows().size() - 1);
        return () -> {
            Plan plan = PLANNER.plan(request);
            Placement next = withDenseRows(serving.settings(), plan, from, target);
            Timing timing = plan.timing();
            // The planner takes the live placement to be under the plan's dispatch, which a first table is not.
            boolean sameDispatch = (from.table() == null) == (next.table() == null);
            StepTime timeBefore = timing == null
                    ? null
                    : sameDispatch
                            ? timing.before()
                            : serving.scorer(from, request).time();
            return Proposal.of(
                    serving,
                    new RearrangementPlan(loads, from, next, plan.curve()),
                    new Serving.Score(serving.balance(from, loads), timeBefore),
                    new Serving.Score(serving.balance(next, loads), timing == null ? null : timing.after()),
                    timing == null ? stepGain(serving, from, next, request) : null,
                    plan.bound(),
                    plan.notes());
        };
    }

    private static @Nullable Double stepGain(Serving serving, Placement from, Placement to, PlanRequest request) {
        Double before = serving.scorer(from, request).stepBalance();
        Double after = before == null ? null : serving.scorer(to, request).stepBalance();
        return before == null || after == null ? null : after - before;
    }

    /** A dense layer keeps its row. On other ranks, any row that fits them will do. */
    private static Placement withDenseRows(ExpertSettings settings, Plan plan, Placement from, RankSet target) {
        int[][] dense = from.experts().clone();
        if (!target.equals(from.rankSet())) {
            Arrays.fill(dense, plan.placement()[0]);
        }
        int[][] rows = settings.withMoeRows(dense, plan.placement());
        DispatchTable table = plan.table();
        if (table == null) {
            return new Placement(target, rows);
        }
        int[][][] slots = new int[rows.length][][];
        for (int layer : settings.denseLayers()) {
            slots[layer] = Stream.of(Placements.slotsByExpert(rows[layer], settings.experts()))
                    .map(copies -> new int[] {copies.length == 0 ? Placements.EMPTY : copies[0]})
                    .toArray(int[][]::new);
        }
        return new Placement(target, rows, new DispatchTable(settings.withMoeRows(slots, table.slots())));
    }
}

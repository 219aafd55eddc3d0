package dev.ballast.experts.rules.planning;

import dev.ballast.experts.planner.Mode;
import dev.ballast.experts.planner.Plan;
import dev.ballast.experts.planner.PlanRequest;
import dev.ballast.experts.planner.Planner;
import dev.ballast.experts.planner.Policy;
import dev.ballast.experts.planner.Routing;
import dev.ballast.experts.planner.Shape;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.ExpertSettings;
import dev.ballast.experts.rules.Placement;
import dev.ballast.experts.rules.RankSet;
import dev.ballast.experts.rules.loads.RoutingSamples;
import dev.ballast.experts.rules.loads.Windows;
import dev.ballast.experts.rules.rearrangement.RearrangementPlan;
import dev.ballast.platform.Refusal;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;

/** Puts a job's question to Ballast's planner. Each method reads the job now, and returns work that can run under no lock. */
public final class Proposals {
    private static final Planner PLANNER = new Planner(Runtime.getRuntime().availableProcessors());

    private Proposals() {}

    /** For a trigger, from the live placement. */
    public static Supplier<Proposal> prepare(ExpertJob job, RankSet target, TriggerRequest asked) {
        Mode mode = asked.mode();
        Integer budget = asked.maxMoves();
        if (mode == Mode.FRESH && budget != null) {
            throw Refusal.invalid(
                    "a FRESH plan cannot keep to maxMoves %d; ask for REPLAN, or leave the budget out", budget);
        }
        return prepare(job, job.live(), target, job.startsAfresh() && budget == null, List.of(), usual -> {
            PlanRequest request = budget == null ? usual : usual.withMaxMoves(budget);
            return mode == null ? request : request.withEarlier(List.of()).withMode(mode);
        });
    }

    /**
     * From any placement, with the job's history and settings.
     *
     * @param afresh whether nothing in {@code from} is worth keeping
     * @param steps a sample of single steps, if there is one
     */
    public static Supplier<Proposal> prepare(
            ExpertJob job, Placement from, RankSet target, boolean afresh, List<long[][]> steps) {
        return prepare(job, from, target, afresh, steps, UnaryOperator.identity());
    }

    private static Supplier<Proposal> prepare(
            ExpertJob job,
            Placement from,
            RankSet target,
            boolean afresh,
            List<long[][]> steps,
            UnaryOperator<PlanRequest> adjust) {
        ExpertSettings settings = job.settings();
        List<long[][]> recent = Windows.recent(job);
        boolean fresh = afresh && settings.maxMoves() == null && target.equals(from.rankSet());
        Optional<Routing> sample = RoutingSamples.of(job);
        // Routing has no rows for dense layers, so with it the planner sees none.
        boolean allLayers = sample.isEmpty();
        UnaryOperator<long[][]> rows = loads -> allLayers ? loads : settings.moeRows(loads);
        int[][] live =
                allLayers ? from.without(target.deadRanks()) : settings.moeRows(from.without(target.deadRanks()));
        Shape shape = allLayers ? target.shape() : settings.moeShape(target.shape());
        // Built now, so that a question without an answer is refused before anything is stored.
        PlanRequest usual = settings.applyTo(
                        Policy.request(shape, recent.stream().map(rows).toList(), live, fresh))
                .withDeadRanks(target.deadRanks().headSet(shape.ranks()))
                .withSteps(steps.stream().map(rows).toList());
        PlanRequest request = adjust.apply(sample.map(usual::withRouting).orElse(usual));
        return () -> {
            Plan plan = PLANNER.plan(request);
            Placement next = new Placement(
                    target, allLayers ? plan.placement() : withDenseRows(settings, plan.placement(), from, target));
            return Proposal.of(
                    settings,
                    new RearrangementPlan(recent.get(recent.size() - 1), from, next, plan.curve()),
                    plan.bound(),
                    plan.notes());
        };
    }

    /** A dense layer keeps its row. On other ranks, any row that fits them will do. */
    private static int[][] withDenseRows(ExpertSettings settings, int[][] planned, Placement from, RankSet target) {
        int[][] rows = from.experts().clone();
        if (!target.equals(from.rankSet())) {
            Arrays.fill(rows, planned[0]);
        }
        int[] moe = settings.moeLayers();
        for (int index = 0; index < moe.length; index++) {
            rows[moe[index]] = planned[index];
        }
        return rows;
    }
}

package dev.ballast.experts.rules;

import dev.ballast.experts.planner.Mode;
import dev.ballast.experts.planner.Plan;
import dev.ballast.experts.planner.PlanRequest;
import dev.ballast.experts.planner.Planner;
import dev.ballast.experts.planner.Policy;
import dev.ballast.platform.Refusal;
import java.util.List;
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
        return prepare(job, job.live(), target, job.startsAfresh() && budget == null, usual -> {
            PlanRequest request = budget == null ? usual : usual.withMaxMoves(budget);
            return mode == null ? request : request.withEarlier(List.of()).withMode(mode);
        });
    }

    /**
     * From any placement, with the job's history and settings.
     *
     * @param afresh whether nothing in {@code from} is worth keeping
     * @param adjust makes the last changes to the request
     */
    public static Supplier<Proposal> prepare(
            ExpertJob job, Placement from, RankSet target, boolean afresh, UnaryOperator<PlanRequest> adjust) {
        ExpertSettings settings = job.settings();
        List<long[][]> recent = Windows.recent(job);
        boolean fresh = afresh && settings.maxMoves() == null && target.equals(from.rankSet());
        // Built now, so that a question without an answer is refused before anything is stored.
        PlanRequest request = adjust.apply(
                settings.applyTo(Policy.request(target.shape(), recent, from.without(target.deadRanks()), fresh))
                        .withDeadRanks(target.deadRanks().headSet(target.shape().ranks())));
        return () -> {
            Plan plan = PLANNER.plan(request);
            Placement next = new Placement(target, plan.placement());
            long[][] newest = recent.get(recent.size() - 1);
            return Proposal.of(
                    settings, new RearrangementPlan(newest, from, next, plan.curve()), plan.bound(), plan.notes());
        };
    }
}

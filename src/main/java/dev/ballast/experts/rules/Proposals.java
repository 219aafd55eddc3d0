package dev.ballast.experts.rules;

import dev.ballast.experts.planner.Mode;
import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.Plan;
import dev.ballast.experts.planner.PlanRequest;
import dev.ballast.experts.planner.Planner;
import dev.ballast.experts.planner.Policy;
import dev.ballast.platform.Refusal;
import java.util.Arrays;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** Puts a job's question to Ballast's planner. */
public final class Proposals {
    private static final Planner PLANNER = new Planner(Runtime.getRuntime().availableProcessors());

    private Proposals() {}

    /** Reads all that the plan needs now. The returned work touches the job no more, so it can run under no lock. */
    public static Supplier<Proposal> prepare(ExpertJob job, RankSet target, TriggerRequest asked) {
        if (asked.mode() == Mode.FRESH && asked.maxMoves() != null) {
            throw Refusal.invalid(
                    "a FRESH plan cannot keep to maxMoves %d; ask for REPLAN, or leave the budget out",
                    asked.maxMoves());
        }
        ExpertSettings settings = job.settings();
        Placement live = job.live();
        List<long[][]> recent = Windows.recent(job);
        Integer budget = asked.maxMoves() == null ? settings.maxMoves() : asked.maxMoves();
        boolean afresh = job.startsAfresh() && budget == null && target.equals(live.rankSet());
        return () -> {
            PlanRequest request = Policy.request(target.shape(), recent, surviving(live, target), afresh)
                    .withDeadRanks(target.deadRanks().headSet(target.shape().ranks()));
            if (budget != null) {
                request = request.withMaxMoves(budget);
            }
            if (asked.mode() != null) {
                request = request.withEarlier(List.of()).withMode(asked.mode());
            }
            Plan plan = PLANNER.plan(request);
            Placement next = new Placement(target, plan.placement());
            long[][] newest = recent.get(recent.size() - 1);
            return Proposal.of(
                    settings, new RearrangementPlan(newest, live, next, plan.curve()), plan.bound(), plan.notes());
        };
    }

    /** The live placement, with the slots of dead ranks emptied. */
    private static int[][] surviving(Placement live, RankSet target) {
        int width = live.shape().slotsPerRank();
        return Arrays.stream(live.experts())
                .map(row -> IntStream.range(0, row.length)
                        .map(slot -> target.deadRanks().contains(slot / width) ? Placements.EMPTY : row[slot])
                        .toArray())
                .toArray(int[][]::new);
    }
}

package dev.ballast.experts.changes;

import dev.ballast.experts.loads.Windows;
import dev.ballast.experts.model.ExpertJob;
import dev.ballast.experts.model.Layout;
import dev.ballast.experts.model.Topology;
import dev.ballast.experts.planner.Mode;
import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.Plan;
import dev.ballast.experts.planner.PlanRequest;
import dev.ballast.experts.planner.Planner;
import dev.ballast.experts.planner.Policy;
import dev.ballast.platform.Refusal;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import org.springframework.stereotype.Component;

/** Asks the planner for a job's next placement. */
@Component
class Drafter {
    private final Planner planner = new Planner(Runtime.getRuntime().availableProcessors());
    private final Windows windows;
    private final Announcer announcer;

    Drafter(Windows windows, Announcer announcer) {
        this.windows = windows;
        this.announcer = announcer;
    }

    Draft draft(ExpertJob job, Layout live, Topology target, TriggerRequest asked) {
        List<long[][]> recent = windows.recent(job, Policy.WINDOWS);
        if (recent.isEmpty()) {
            recent = Collections.singletonList(windows.current(job).sums());
        }
        Integer budget = asked.maxMoves() == null ? job.settings().maxMoves() : asked.maxMoves();
        if (asked.mode() == Mode.FRESH && asked.maxMoves() != null) {
            throw Refusal.invalid(
                    "a FRESH plan cannot keep to maxMoves %d; ask for REPLAN, or leave the budget out", budget);
        }
        boolean afresh = job.startsAfresh() && budget == null && target.equals(live.topology());
        PlanRequest request = Policy.request(target.shape(), recent, surviving(live, target), afresh)
                .withDeadRanks(target.deadRanks().headSet(target.shape().ranks()));
        if (budget != null) {
            request = request.withMaxMoves(budget);
        }
        if (asked.mode() != null) {
            request = request.withEarlier(List.of()).withMode(asked.mode());
        }
        long start = System.nanoTime();
        Plan plan = planner.plan(request);
        Duration taken = Duration.ofNanos(System.nanoTime() - start);
        announcer.planned(job, taken);
        return Draft.of(live, new Layout(target, plan.placement()), recent.get(recent.size() - 1), plan, taken);
    }

    /** The live placement, less what the dead took with them. */
    private static int[][] surviving(Layout live, Topology target) {
        int width = live.shape().slotsPerRank();
        return Arrays.stream(live.placement())
                .map(row -> IntStream.range(0, row.length)
                        .map(slot -> target.deadRanks().contains(slot / width) ? Placements.EMPTY : row[slot])
                        .toArray())
                .toArray(int[][]::new);
    }
}

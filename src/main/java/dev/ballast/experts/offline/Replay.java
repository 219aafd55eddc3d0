package dev.ballast.experts.offline;

import dev.ballast.experts.planner.Dispatch;
import dev.ballast.experts.planner.DispatchTable;
import dev.ballast.experts.planner.Plan;
import dev.ballast.experts.planner.PlanRequest;
import dev.ballast.experts.planner.Planner;
import dev.ballast.experts.planner.Policy;
import dev.ballast.experts.planner.Scorer;
import dev.ballast.experts.planner.Timing;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * How the server's default policy would have done on a trace: it plans after each window, and is scored on the next.
 * The first six figures are means or sums of the rounds', and times are null without costs.
 *
 * @param steps the plans' figures on the steps of their next windows
 * @param baselines placements that never change, scored on the same windows
 * @param rounds one for each window but the last
 */
public record Replay(
        @Nullable Double time,
        @Nullable Double timeUnmoved,
        @Nullable Double timeBound,
        double balance,
        double balanceUnmoved,
        long moves,
        Dispatch dispatch,
        StepFigures steps,
        List<Baseline> baselines,
        List<String> notes,
        List<Round> rounds) {

    public record Baseline(String name, double balance, StepFigures steps) {}

    /**
     * One rearrangement. Times are predicted microseconds.
     *
     * @param moveTime how long serving waits for the moves
     * @param balanceSeen the plan's balance on the window that it was made from
     * @param balance its balance on the next window
     * @param balanceUnmoved the starting placement's balance on that next window
     * @param time a layer's step under the plan, on the next window
     * @param timeUnmoved the same under the starting placement
     * @param timeBound what no fixed placement can get below on that window
     */
    public record Round(
            int moves,
            @Nullable Double moveTime,
            double balanceSeen,
            double balance,
            double balanceUnmoved,
            @Nullable Double time,
            @Nullable Double timeUnmoved,
            @Nullable Double timeBound) {}

    /** Each window is {@code size} of the input's steps. A budget in the options holds for each round. */
    public static Replay of(PlanInput input, int size, Planner planner, OfflinePlan.Progress progress) {
        List<Recording> windows = windows(input.recording(), size);
        List<long[][]> sums = windows.stream().map(Recording::total).toList();
        List<PlanRequest> scored = windows.stream()
                .skip(1)
                .map(window -> input.scoring(input.shape(), window))
                .toList();
        Integer budget = input.options().maxMoves();
        int[][] live = input.live();
        DispatchTable table = input.liveTable();
        List<Round> rounds = new ArrayList<>();
        List<StepFigures> steps = new ArrayList<>();
        for (PlanRequest next : scored) {
            int seen = rounds.size();
            boolean fresh = seen == 0 && !input.hasStart() && budget == null;
            PlanRequest request = input.configure(
                    Policy.request(input.shape(), sums.subList(0, seen + 1), live, fresh), windows.get(seen));
            request = lasting(request, input.options()).withLiveTable(table);
            Plan plan = planner.plan(budget == null ? request : request.withMaxMoves(budget));
            live = plan.placement();
            table = plan.table();
            Scorer moved = Scorer.of(next, live, table);
            Scorer unmoved = Scorer.of(next, input.live(), input.liveTable());
            StepFigures figures = StepFigures.of(moved);
            Timing timing = plan.timing();
            steps.add(figures);
            rounds.add(new Round(
                    plan.moves(),
                    timing == null ? null : timing.price(),
                    plan.balance(),
                    moved.balance(),
                    unmoved.balance(),
                    figures.time(),
                    StepFigures.of(unmoved).time(),
                    moved.timeBound()));
            progress.report(rounds.size(), scored.size());
        }
        return new Replay(
                StepFigures.mean(rounds, Round::time),
                StepFigures.mean(rounds, Round::timeUnmoved),
                StepFigures.mean(rounds, Round::timeBound),
                mean(rounds, Round::balance),
                mean(rounds, Round::balanceUnmoved),
                rounds.stream().mapToLong(Round::moves).sum(),
                input.dispatch(),
                StepFigures.mean(steps),
                List.of(
                        baseline("engine's start", Baselines.engineStart(input), scored),
                        baseline("no balancing", Baselines.unbalanced(input.shape()), scored)),
                input.notes(),
                List.copyOf(rounds));
    }

    /** Unless told otherwise, a plan is expected to serve as many steps as its window had. */
    private static PlanRequest lasting(PlanRequest request, PlanOptions options) {
        if (request.costs() == null || options.chosenMode() != null) {
            return request;
        }
        double picks = Arrays.stream(request.loads())
                .mapToDouble(row -> Arrays.stream(row).asDoubleStream().sum())
                .max()
                .orElseThrow();
        return request.withHorizon(Math.max(1, Math.round(picks / request.picks() / request.batch())));
    }

    private static List<Recording> windows(Recording recording, int size) {
        if (size < 1) {
            throw Refusal.invalid("a window has %d steps, but must have 1 or more", size);
        }
        if (recording.steps() / size < 2) {
            throw Refusal.invalid(
                    "the trace has %s, and a replay needs two windows of %d; for one, use ballast plan",
                    Words.count(recording.steps(), "step"), size);
        }
        return IntStream.range(0, recording.steps() / size)
                .mapToObj(window -> recording.range(window * size, (window + 1) * size))
                .toList();
    }

    private static Baseline baseline(String name, int[][] placement, List<PlanRequest> windows) {
        List<Scorer> scorers = windows.stream()
                .map(window -> Scorer.of(window, placement, null))
                .toList();
        return new Baseline(
                name,
                mean(scorers, Scorer::balance),
                StepFigures.mean(scorers.stream().map(StepFigures::of).toList()));
    }

    private static <T> double mean(List<T> items, ToDoubleFunction<T> figure) {
        return items.stream().mapToDouble(figure).average().orElseThrow();
    }

    public byte[] json() {
        return Records.json(this);
    }
}

package dev.ballast.experts.offline;

import dev.ballast.experts.formats.input.Json;
import dev.ballast.experts.formats.loads.LoadTrace;
import dev.ballast.experts.formats.placements.PlacementFile;
import dev.ballast.experts.formats.placements.PlacementFormat;
import dev.ballast.experts.formats.routing.RoutingSample;
import dev.ballast.experts.planner.Dispatch;
import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.Plan;
import dev.ballast.experts.planner.PlanRequest;
import dev.ballast.experts.planner.Planner;
import dev.ballast.experts.planner.Policy;
import dev.ballast.experts.planner.Shape;
import dev.ballast.experts.planner.StepCost;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * How the server's default policy would have done on a trace: it plans after each window, and is scored on the next.
 *
 * @param rounds one for each window but the last
 * @param steps the plans' figures on the steps of their next windows, as a mean over the rounds
 * @param baselines placements that never change, scored on the same windows
 */
public record Replay(
        List<Round> rounds, Dispatch dispatch, @Nullable StepFigures steps, List<Baseline> baselines) {
    public Replay(List<Round> rounds) {
        this(rounds, Dispatch.EVEN, null, List.of());
    }

    public record Baseline(String name, double balance, StepFigures steps) {}

    /**
     * One rearrangement.
     *
     * @param balanceSeen the plan's balance on the window that it was made from
     * @param balance its balance on the next window
     * @param balanceUnmoved the starting placement's balance on that next window
     */
    public record Round(int moves, double balanceSeen, double balance, double balanceUnmoved) {}

    /** Each window sums {@code size} steps. A budget in the options holds for each round. */
    public static Replay of(
            LoadTrace trace,
            int size,
            @Nullable PlacementFile from,
            PlanOptions options,
            Planner planner,
            OfflinePlan.Progress progress) {
        return of(new PlanInput(trace, null, from, options), size, options, planner, progress);
    }

    /** Each window is {@code size} steps of the routing's batch. */
    public static Replay ofRouting(
            RoutingSample sample,
            int size,
            @Nullable PlacementFile from,
            PlanOptions options,
            Planner planner,
            OfflinePlan.Progress progress) {
        return of(new PlanInput(sample.loads(), sample, from, options), size, options, planner, progress);
    }

    private static Replay of(
            PlanInput input, int size, PlanOptions options, Planner planner, OfflinePlan.Progress progress) {
        List<Recording> windows = windows(input.recording(), size);
        List<long[][]> sums = windows.stream().map(Recording::total).toList();
        Shape shape = input.shape();
        Dispatch dispatch = options.dispatchOrEven();
        Integer budget = options.maxMoves();
        int[][] start = input.live();
        int[][] live = start;
        List<Round> rounds = new ArrayList<>();
        List<StepCost> costs = new ArrayList<>();
        for (int next = 1; next < windows.size(); next++) {
            boolean fresh = next == 1 && !input.hasStart() && budget == null;
            PlanRequest request = options.applyTo(
                    windows.get(next - 1).inform(Policy.request(shape, sums.subList(0, next), live, fresh)));
            Plan plan = planner.plan(budget == null ? request : request.withMaxMoves(budget));
            live = plan.placement();
            rounds.add(new Round(
                    plan.moves(),
                    plan.balance(),
                    Placements.balance(sums.get(next), live, shape, dispatch),
                    Placements.balance(sums.get(next), start, shape, dispatch)));
            costs.add(windows.get(next).cost(shape, live, dispatch));
            progress.report(next, windows.size() - 1);
        }
        List<Recording> scored = windows.subList(1, windows.size());
        return new Replay(
                List.copyOf(rounds),
                dispatch,
                mean(costs, input.recording()),
                List.of(
                        baseline("engine's start", engineStart(shape, options), scored, shape, dispatch),
                        baseline("no balancing", inOrder(shape), scored, shape, dispatch)));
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

    /** Unless an engine is named, modulo dispatch stands for vllm-ascend, which starts unlike the others. */
    private static int[][] engineStart(Shape shape, PlanOptions options) {
        PlacementFormat engine = options.engine() == null && options.dispatch() == Dispatch.MODULO
                ? PlacementFormat.VLLM_ASCEND
                : options.engineOrPlain();
        int[] row = engine.startUpRow(shape.experts(), shape.ranks(), shape.slots());
        return Collections.nCopies(shape.layers(), row).toArray(int[][]::new);
    }

    /** An engine with its balancer off: one copy of each expert, in order, and the spare slots unused. */
    private static int[][] inOrder(Shape shape) {
        int[] row = new int[shape.slots()];
        Arrays.fill(row, Placements.EMPTY);
        int expert = 0;
        for (int rank = 0; rank < shape.ranks(); rank++) {
            int held = shape.experts() / shape.ranks() + (rank < shape.experts() % shape.ranks() ? 1 : 0);
            for (int slot = 0; slot < held; slot++) {
                row[rank * shape.slotsPerRank() + slot] = expert++;
            }
        }
        return Collections.nCopies(shape.layers(), row).toArray(int[][]::new);
    }

    private static Baseline baseline(
            String name, int[][] placement, List<Recording> windows, Shape shape, Dispatch dispatch) {
        return new Baseline(
                name,
                mean(windows, window -> Placements.balance(window.total(), placement, shape, dispatch)),
                mean(
                        windows.stream()
                                .map(window -> window.cost(shape, placement, dispatch))
                                .toList(),
                        windows.get(0)));
    }

    private static StepFigures mean(List<StepCost> costs, Recording recording) {
        return StepFigures.of(
                new StepCost(
                        mean(costs, StepCost::stepBalance),
                        mean(costs, StepCost::hops),
                        mean(costs, StepCost::stepCost)),
                recording);
    }

    private static <T> double mean(List<T> items, ToDoubleFunction<T> figure) {
        return items.stream().mapToDouble(figure).average().orElseThrow();
    }

    /** The mean over the rounds of the balance on the next window. */
    public double balance() {
        return mean(rounds, Round::balance);
    }

    /** The same mean, had nothing ever moved. */
    public double balanceUnmoved() {
        return mean(rounds, Round::balanceUnmoved);
    }

    public long moves() {
        return rounds.stream().mapToLong(Round::moves).sum();
    }

    public byte[] json() {
        return Json.object(out -> {
            out.writeNumberProperty("balance", balance());
            out.writeNumberProperty("balanceUnmoved", balanceUnmoved());
            out.writeNumberProperty("moves", moves());
            out.writeStringProperty("dispatch", dispatch.name());
            StepFigures.write(out, "steps", steps);
            Json.writeObjects(out, "baselines", baselines, baseline -> {
                out.writeStringProperty("name", baseline.name());
                out.writeNumberProperty("balance", baseline.balance());
                StepFigures.write(out, "steps", baseline.steps());
            });
            Json.writeObjects(out, "rounds", rounds, round -> {
                out.writeNumberProperty("moves", round.moves());
                out.writeNumberProperty("balanceSeen", round.balanceSeen());
                out.writeNumberProperty("balance", round.balance());
                out.writeNumberProperty("balanceUnmoved", round.balanceUnmoved());
            });
        });
    }
}

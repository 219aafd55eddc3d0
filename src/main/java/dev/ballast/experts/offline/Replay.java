package dev.ballast.experts.offline;

import dev.ballast.experts.formats.Json;
import dev.ballast.experts.formats.LoadTrace;
import dev.ballast.experts.formats.PlacementFile;
import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.Plan;
import dev.ballast.experts.planner.PlanRequest;
import dev.ballast.experts.planner.Planner;
import dev.ballast.experts.planner.Policy;
import dev.ballast.experts.planner.Shape;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How the server's default policy would have done on a trace: it plans after each window, and is scored on the next.
 *
 * @param rounds one for each window but the last
 */
public record Replay(List<Round> rounds) {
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
        if (size < 1) {
            throw Refusal.invalid("a window has %d steps, but must have 1 or more", size);
        }
        if (trace.steps().size() / size < 2) {
            throw Refusal.invalid(
                    "the trace has %s, and a replay needs two windows of %d; for one, use ballast plan",
                    Words.count(trace.steps().size(), "step"), size);
        }
        PlanInput input = new PlanInput(trace, from, options);
        Shape shape = input.shape();
        List<long[][]> windows =
                trace.windows(size).stream().map(input::moeRows).toList();
        Integer budget = options.maxMoves();
        int[][] start = input.live();
        int[][] live = start;
        List<Round> rounds = new ArrayList<>();
        for (int next = 1; next < windows.size(); next++) {
            boolean fresh = next == 1 && from == null && budget == null;
            PlanRequest request = Policy.request(shape, windows.subList(0, next), live, fresh);
            Plan plan = planner.plan(budget == null ? request : request.withMaxMoves(budget));
            live = plan.placement();
            rounds.add(new Round(
                    plan.moves(),
                    plan.balance(),
                    Placements.balance(windows.get(next), live, shape.ranks()),
                    Placements.balance(windows.get(next), start, start[0].length / shape.slotsPerRank())));
            progress.report(next, windows.size() - 1);
        }
        return new Replay(List.copyOf(rounds));
    }

    /** The mean over the rounds of the balance on the next window. */
    public double balance() {
        return rounds.stream().mapToDouble(Round::balance).average().orElseThrow();
    }

    /** The same mean, had nothing ever moved. */
    public double balanceUnmoved() {
        return rounds.stream().mapToDouble(Round::balanceUnmoved).average().orElseThrow();
    }

    public long moves() {
        return rounds.stream().mapToLong(Round::moves).sum();
    }

    public byte[] json() {
        return Json.object(out -> {
            out.writeNumberProperty("balance", balance());
            out.writeNumberProperty("balanceUnmoved", balanceUnmoved());
            out.writeNumberProperty("moves", moves());
            Json.writeObjects(out, "rounds", rounds, round -> {
                out.writeNumberProperty("moves", round.moves());
                out.writeNumberProperty("balanceSeen", round.balanceSeen());
                out.writeNumberProperty("balance", round.balance());
                out.writeNumberProperty("balanceUnmoved", round.balanceUnmoved());
            });
        });
    }
}

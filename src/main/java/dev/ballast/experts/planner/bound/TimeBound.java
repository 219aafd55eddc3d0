package dev.ballast.experts.planner.bound;

import dev.ballast.experts.planner.Costs;
import dev.ballast.experts.planner.Dispatch;
import dev.ballast.experts.planner.Exchange;
import dev.ballast.experts.planner.PlanRequest;
import dev.ballast.experts.planner.cost.FastMath;
import dev.ballast.experts.planner.dispatch.Senders;
import java.util.Arrays;
import java.util.OptionalDouble;
import java.util.stream.IntStream;

/**
 * A time that no fixed placement of a layer can get below. It has perfect balance, no noise between steps and no read
 * for a spare copy, and every spare slot keeps a hot expert's picks at home.
 */
public final class TimeBound {
    private TimeBound() {}

    /** The mean over the layers with load, without the fixed costs. It is empty without costs or load. */
    public static OptionalDouble of(PlanRequest request, Senders senders) {
        Costs costs = request.costs();
        return costs == null
                ? OptionalDouble.empty()
                : IntStream.of(request.loadedLayers())
                        .mapToDouble(layer -> of(request, costs, senders, layer))
                        .average();
    }

    private static double of(PlanRequest request, Costs costs, Senders senders, int layer) {
        double total = Arrays.stream(request.loads()[layer]).asDoubleStream().sum();
        double[] chances = Arrays.stream(request.loads()[layer])
                .mapToDouble(load -> (double) load / total)
                .sorted()
                .toArray();
        int ranks = senders.ranks.length;
        int size = request.shape().slotsPerRank();
        int spares = ranks * size - chances.length;
        double picks = (double) request.batch() * request.picks();
        double work = 0;
        for (double chance : chances) {
            double reads = 1 - FastMath.exp(-picks * chance);
            work += Math.max(costs.expertRead() * reads, costs.expertPick() * picks * chance);
        }
        double hottest = costs.expertPick() * picks * chances[chances.length - 1] / Math.min(ranks, spares + 1);
        // Where senders take turns, a copy nearby keeps no more at home than the others send away.
        int useful = senders.takeTurns() && senders.dispatch != Dispatch.TABLE ? 0 : spares;
        double onNode = Arrays.stream(senders.onNode).max().orElseThrow();
        double away = onNode < ranks
                ? costs.networkToken() * away(chances, useful, onNode / ranks)
                : costs.linkToken() * away(chances, useful, 1.0 / ranks);
        // At best, as many of a token's picks as can share one copy do so.
        double sharing = costs.exchange() == Exchange.PICK ? 1 : request.picks();
        double traffic = costs.exchange() == Exchange.NONE ? 0 : away * picks / ranks / sharing;
        return Math.max(work / ranks, hottest) + traffic;
    }

    /** The least part of the picks that leave home, if one copy is at home for this part of the senders. */
    public static double away(double[] rising, int spares, double home) {
        double away = 0;
        double left = spares * home;
        for (int expert = rising.length - 1; expert >= 0; expert--) {
            double kept = Math.min(left, 1 - home);
            left -= kept;
            away += rising[expert] * (1 - home - kept);
        }
        return away;
    }
}

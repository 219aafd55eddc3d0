package dev.ballast.experts.planner.bound;

import dev.ballast.experts.planner.Bound;
import dev.ballast.experts.planner.Limit;
import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.PlanRequest;
import dev.ballast.experts.planner.Shape;
import dev.ballast.experts.planner.layer.Layer;
import dev.ballast.experts.planner.layer.RankDomains;
import dev.ballast.platform.Words;
import java.util.Arrays;
import java.util.Collections;
import java.util.EnumMap;
import java.util.Locale;
import java.util.Map;

/** Adds up the layers' floors, and says in words what costs most. */
public final class Bounds {
    private static final double NEGLIGIBLE = 5e-5;

    private Bounds() {}

    public static Bound of(PlanRequest request, Floor[] floors, double[] totals, RankDomains domains) {
        Map<Limit, Double> lost = new EnumMap<>(Limit.class);
        double means = 0;
        double peaks = 0;
        for (int layer = 0; layer < floors.length; layer++) {
            means += totals[layer];
            peaks += totals[layer] * floors[layer].peak();
            lost.put(
                    floors[layer].limit(), lost.getOrDefault(floors[layer].limit(), 0.0) + loss(floors, totals, layer));
        }
        double balance = Placements.ratio(means, peaks);
        if (balance > 1 - NEGLIGIBLE) {
            return new Bound(balance, Limit.NONE, "No expert or group is too heavy for these slots.");
        }
        Limit limit =
                Collections.max(lost.entrySet(), Map.Entry.comparingByValue()).getKey();
        int worst = -1;
        int affected = 0;
        for (int layer = 0; layer < floors.length; layer++) {
            if (floors[layer].limit() == limit && totals[layer] > 0) {
                affected++;
                worst = worst < 0 || loss(floors, totals, layer) > loss(floors, totals, worst) ? layer : worst;
            }
        }
        return new Bound(
                balance, limit, explain(request, floors[worst], worst, Words.count(affected, "layer"), domains));
    }

    private static double loss(Floor[] floors, double[] totals, int layer) {
        return totals[layer] * (floors[layer].peak() - 1);
    }

    private static String explain(PlanRequest request, Floor floor, int layer, String layers, RankDomains domains) {
        Shape shape = request.shape();
        long[] loads = request.loads()[layer];
        int width = floor.limit() == Limit.HEAVY_GROUP ? shape.experts() / shape.groups() : 1;
        int first = floor.culprit() * width;
        double percent = 100 * Layer.total(Arrays.copyOfRange(loads, first, first + width)) / Layer.total(loads);
        String spares = Words.count(domains.slots - shape.experts(), "spare slot");
        String cause = switch (floor.limit()) {
            case HEAVY_GROUP -> "The groups cannot be shared evenly among the nodes";
            case HOT_EXPERT -> "One expert is too hot for " + spares;
            case SPARE_SLOTS, NONE -> "The hot experts need more than " + spares;
        };
        return String.format(
                Locale.ROOT,
                "%s in %s. In layer %d, %s %d takes %.1f%% of the tokens, and some rank must carry %.3f times the mean.",
                cause,
                layers,
                layer,
                floor.limit() == Limit.HEAVY_GROUP ? "group" : "expert",
                floor.culprit(),
                percent,
                floor.peak());
    }
}

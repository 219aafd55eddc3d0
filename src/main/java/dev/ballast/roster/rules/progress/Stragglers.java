package dev.ballast.roster.rules.progress;

import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/** Compares members' own compute for a step. Their steps take equally long when they wait for each other. */
final class Stragglers {
    private static final double NAMED_ABOVE = 1.5;
    private static final double CLEARED_BELOW = 1.25;

    /** A member that adds less than this share of a step holds nobody up, whatever its ratio. */
    private static final double LEAST_DELAY = 0.1;

    private final Map<String, Pace.Window> measured = new HashMap<>();
    private final double median;

    Stragglers(Map<String, Pace> paces) {
        paces.forEach((name, pace) -> {
            if (pace.window() != null && pace.window().sustained() > 0) {
                measured.put(name, pace.window());
            }
        });
        double[] sorted = measured.values().stream()
                .mapToDouble(Pace.Window::own)
                .sorted()
                .toArray();
        median = sorted.length == 0 ? 0 : sorted[(sorted.length - 1) / 2];
    }

    List<String> find(List<String> known) {
        Set<String> named = new HashSet<>(known);
        return measured.entrySet().stream()
                .filter(each -> each.getValue().sustained()
                                > median * (named.contains(each.getKey()) ? CLEARED_BELOW : NAMED_ABOVE)
                        && delay(each.getValue()) >= LEAST_DELAY)
                .map(Map.Entry::getKey)
                .sorted()
                .toList();
    }

    /** The share of a step that the slowest of these adds. */
    double delay(List<String> names) {
        return names.stream()
                .map(measured::get)
                .filter(Objects::nonNull)
                .mapToDouble(this::delay)
                .max()
                .orElse(0);
    }

    private double delay(Pace.Window window) {
        return Math.min(1, Math.max(0, window.sustained() - median) / window.wall());
    }
}

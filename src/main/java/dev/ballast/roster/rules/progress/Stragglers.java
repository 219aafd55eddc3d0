package dev.ballast.roster.rules.progress;

import static java.util.Objects.requireNonNull;

import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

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

    /** The seconds that the slowest of the stragglers has added to the steps in its windows that closed after {@code before}. */
    double secondsAdded(Map<String, Pace> before, List<String> known) {
        String slowest = Stream.concat(known.stream(), find(known).stream())
                .filter(measured::containsKey)
                .max(Comparator.comparingDouble(
                        name -> requireNonNull(measured.get(name)).own()))
                .orElse(null);
        if (slowest == null) {
            return 0;
        }
        Pace.Window window = requireNonNull(measured.get(slowest));
        Pace earlier = before.get(slowest);
        if (earlier != null && window.equals(earlier.window())) {
            return 0;
        }
        // It takes two slow windows to be named, and the first was lost too.
        double unnoticed =
                known.contains(slowest) ? 0 : Math.max(0, window.earlierOwn() - median) * window.earlierSteps();
        return unnoticed + Math.max(0, window.own() - median) * window.steps();
    }

    /** The share of a step that it adds. */
    private double delay(Pace.Window window) {
        return Math.min(1, Math.max(0, window.sustained() - median) / window.wall());
    }
}

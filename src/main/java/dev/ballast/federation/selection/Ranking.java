package dev.ballast.federation.selection;

import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Set;
import java.util.function.ToDoubleFunction;
import java.util.random.RandomGenerator;
import java.util.stream.Collectors;
import java.util.stream.DoubleStream;

/** Orders and draws that the selectors share. */
final class Ranking {
    private record Keyed(double key, int position) {}

    private static final Comparator<Keyed> WORST_FIRST = Comparator.comparingDouble(Keyed::key)
            .thenComparing(Comparator.comparingInt(Keyed::position).reversed());

    private Ranking() {}

    /** Up to {@code count} items by falling key, the earlier of equals first. Takes n log count steps. */
    static <T> List<T> top(List<T> items, int count, ToDoubleFunction<T> key) {
        PriorityQueue<Keyed> best = new PriorityQueue<>(WORST_FIRST);
        for (int position = 0; position < items.size() && count > 0; position++) {
            double value = key.applyAsDouble(items.get(position));
            if (best.size() < count) {
                best.add(new Keyed(value, position));
            } else if (value > best.element().key()) {
                best.remove();
                best.add(new Keyed(value, position));
            }
        }
        return best.stream()
                .sorted(WORST_FIRST.reversed())
                .map(keyed -> items.get(keyed.position()))
                .toList();
    }

    /** Draws without replacement, in proportion to weight (Efraimidis and Spirakis). Weights of 0 come last. */
    static <T> List<T> draw(List<T> items, int count, ToDoubleFunction<T> weight, RandomGenerator random) {
        return top(items, count, item -> weight.applyAsDouble(item) / Math.max(random.nextExponential(), 1e-300));
    }

    /** As Oort takes it: the ascending value at index floor(n x share). */
    static double quantile(DoubleStream values, double share, double ifEmpty) {
        double[] sorted = values.sorted().toArray();
        return sorted.length == 0 ? ifEmpty : sorted[Math.min((int) (sorted.length * share), sorted.length - 1)];
    }

    static List<Candidate> without(List<Candidate> clients, List<Candidate> taken) {
        Set<String> ids = taken.stream().map(Candidate::id).collect(Collectors.toSet());
        return clients.stream().filter(client -> !ids.contains(client.id())).toList();
    }
}

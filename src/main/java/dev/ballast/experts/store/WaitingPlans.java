package dev.ballast.experts.store;

import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.summingLong;

import dev.ballast.experts.rules.planning.PlanPriority;
import dev.ballast.experts.store.QueuedPlan.Subject;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;

/** The order of the plans that wait: the most urgent first, then the jobs in turn, then by arrival. Not thread-safe. */
final class WaitingPlans {
    private final long mostBytes;
    private final Map<Subject, QueuedPlan> byArrival = new LinkedHashMap<>();

    /** Each waiting job's place in line. A job goes to the back when it arrives, and when it has been served. */
    private final Map<String, Long> places = new HashMap<>();

    private long nextPlace;

    WaitingPlans(long mostBytes) {
        this.mostBytes = mostBytes;
    }

    /**
     * Adds a plan, in the place of a waiting one with the same subject.
     *
     * @return the plans that no longer fit, which may include this one. A single plan always fits
     */
    List<QueuedPlan> add(QueuedPlan plan) {
        byArrival.put(plan.subject(), plan);
        places.computeIfAbsent(plan.job(), job -> nextPlace++);
        List<QueuedPlan> dropped = new ArrayList<>();
        while (size() > 1 && bytes() > mostBytes) {
            QueuedPlan last = firstToDrop();
            remove(last);
            dropped.add(last);
        }
        return dropped;
    }

    /** Removes the plan whose turn it is, among those that can start. */
    Optional<QueuedPlan> take(Predicate<QueuedPlan> canStart) {
        Optional<QueuedPlan> next = byArrival.values().stream()
                .filter(canStart)
                .min(comparing(QueuedPlan::priority).thenComparing(plan -> places.getOrDefault(plan.job(), 0L)));
        next.ifPresent(plan -> {
            places.put(plan.job(), nextPlace++);
            remove(plan);
        });
        return next;
    }

    /** False if it has been started, dropped or replaced. */
    boolean remove(QueuedPlan plan) {
        boolean removed = byArrival.remove(plan.subject(), plan);
        if (byArrival.keySet().stream().noneMatch(subject -> subject.job().equals(plan.job()))) {
            places.remove(plan.job());
        }
        return removed;
    }

    boolean has(Subject subject) {
        return byArrival.containsKey(subject);
    }

    List<QueuedPlan> all() {
        return new ArrayList<>(byArrival.values());
    }

    int size() {
        return byArrival.size();
    }

    long bytes() {
        return byArrival.values().stream().mapToLong(QueuedPlan::bytes).sum();
    }

    /** The least urgent and newest plan of the job that holds most, so that no job crowds out another. Forced plans go last. */
    private QueuedPlan firstToDrop() {
        List<QueuedPlan> newestFirst = all();
        Collections.reverse(newestFirst);
        Map<String, Long> held =
                newestFirst.stream().collect(groupingBy(QueuedPlan::job, summingLong(QueuedPlan::bytes)));
        return Collections.max(
                newestFirst,
                comparing((QueuedPlan plan) -> plan.priority() != PlanPriority.FORCED)
                        .thenComparing(plan -> held.getOrDefault(plan.job(), 0L))
                        .thenComparing(QueuedPlan::priority));
    }
}

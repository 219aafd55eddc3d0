package dev.ballast.experts.rules;

import dev.ballast.experts.rules.planning.PlanTask;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** What is to happen because of a job's changes, besides storing them. The rules add to it, and the writer acts on it. */
public final class Effects {
    /** An entry of the job's event history. */
    public record Event(String type, String message) {}

    /** A rise of one of the job's counters. {@code labels} alternate names and values. */
    public record Count(String metric, String description, double amount, List<String> labels) {}

    private final List<Event> events = new ArrayList<>();
    private final List<Count> counts = new ArrayList<>();
    private final List<Duration> planningTimes = new ArrayList<>();
    private final Set<String> wakeups = new LinkedHashSet<>();
    private final Map<TimerName, Optional<Duration>> timers = new LinkedHashMap<>();
    private final List<PlanTask> plans = new ArrayList<>();

    /** The key under which a rank's long polls wait. */
    public static String rankKey(int rank) {
        return "rank " + rank;
    }

    public void event(String type, String message) {
        events.add(new Event(type, message));
    }

    public void count(String metric, String description, double amount, String... labels) {
        counts.add(new Count(metric, description, amount, List.of(labels)));
    }

    public void planned(Duration taken) {
        planningTimes.add(taken);
    }

    public void wakeAll() {
        wakeups.add("");
    }

    public void wake(int rank) {
        wakeups.add(rankKey(rank));
    }

    /** Starts the timer, or starts it again. */
    public void startTimer(TimerName timer, Duration term) {
        timers.put(timer, Optional.of(term));
    }

    public void cancelTimer(TimerName timer) {
        timers.put(timer, Optional.empty());
    }

    public void planLater(PlanTask task) {
        plans.add(task);
    }

    public List<Event> events() {
        return events;
    }

    public List<Count> counts() {
        return counts;
    }

    public List<Duration> planningTimes() {
        return planningTimes;
    }

    /** The keys of the long polls to wake. An empty key stands for all. */
    public Set<String> wakeups() {
        return wakeups;
    }

    /** Each timer's new term, or empty for one to cancel. */
    public Map<TimerName, Optional<Duration>> timers() {
        return timers;
    }

    public List<PlanTask> plans() {
        return plans;
    }
}

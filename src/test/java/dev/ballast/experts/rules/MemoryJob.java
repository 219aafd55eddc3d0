package dev.ballast.experts.rules;

import com.fasterxml.jackson.annotation.JsonAutoDetect;
import dev.ballast.experts.rules.loads.Windows;
import dev.ballast.experts.rules.planning.AutoTrigger;
import dev.ballast.experts.rules.planning.PlanTask;
import dev.ballast.experts.rules.planning.TriggerSchedule;
import dev.ballast.experts.rules.rearrangement.Rearrangement;
import dev.ballast.platform.store.Documents;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Function;

/** A job in memory, in place of the database, the clock and the writer. */
public final class MemoryJob implements Storage {
    private final Delivery delivery;
    private final Map<List<Object>, NavigableMap<Long, Object>> tables = new HashMap<>();
    private final Map<TimerName, Instant> timers = new LinkedHashMap<>();
    private final List<PlanTask> plans = new ArrayList<>();
    private ExpertJob.Head head;
    private Instant now = Instant.EPOCH;
    private long lastId;

    public MemoryJob(ExpertSettings settings, Delivery delivery) {
        this.delivery = delivery;
        this.head = ExpertJob.Head.undeclared(settings, null);
        run(job -> Declarations.declare(job, settings, null, null));
    }

    /** An automatic job of ranks whose times are all a minute, with these settings besides. */
    public static ExpertSettings settings(Map<String, Object> given) {
        Map<String, Object> all = new HashMap<>(Map.of(
                "denseLayers",
                List.of(),
                "nodes",
                1,
                "trigger",
                "AUTO",
                "delivery",
                "RANKS",
                "minTokens",
                1,
                "minGain",
                0.02,
                "history",
                200));
        List.of("coolDown", "reportDeadline", "stageDeadline", "switchDeadline")
                .forEach(time -> all.put(time, Duration.ofMinutes(1)));
        all.putAll(given);
        return Documents.read(Documents.write(all), ExpertSettings.class);
    }

    /** A copy, whose changes are dropped. */
    public ExpertJob read() {
        return new ExpertJob("simulated", now, head, this, mode -> delivery);
    }

    public <T> T change(Function<ExpertJob, T> command) {
        now = now.plusMillis(1);
        ExpertJob job = read();
        T answer = command.apply(job);
        head = job.head();
        for (Table<?> table : job.tables()) {
            Map<Long, Object> rows = table(table.type(), table.parent());
            table.changes().forEach((key, row) -> rows.compute(key, (same, old) -> row.orElse(null)));
        }
        job.effects()
                .timers()
                .forEach((timer, term) ->
                        timers.compute(timer, (same, old) -> term.map(now::plus).orElse(null)));
        plans.addAll(job.effects().plans());
        return answer;
    }

    public void run(Consumer<ExpertJob> command) {
        change(job -> {
            command.accept(job);
            return job;
        });
    }

    /** Lets time pass, and fires the timers that fall due. */
    public void pass(Duration time) {
        now = now.plus(time);
        for (TimerName timer : List.copyOf(timers.keySet())) {
            if (timers.containsKey(timer) && !timers.get(timer).isAfter(now)) {
                timers.remove(timer);
                run(job -> fire(job, timer));
            }
        }
    }

    /** The automatic plans that were asked for since the last call. */
    public List<PlanTask> takePlans() {
        List<PlanTask> taken = List.copyOf(plans);
        plans.clear();
        return taken;
    }

    /** Makes a task's plan as the queue would, and returns the command that takes it into the job. */
    public Consumer<ExpertJob> plan(PlanTask task) {
        return task.wanted().test(read()) ? task.prepare().apply(read()).get() : job -> {};
    }

    public long lastId() {
        return lastId;
    }

    @Override
    public <V> Map<Long, V> rows(Class<V> type, long parent, long first, long last) {
        Map<Long, V> rows = new HashMap<>();
        table(type, parent).subMap(first, true, last, true).forEach((key, row) -> rows.put(key, copy(type, row)));
        return rows;
    }

    @Override
    public List<Long> inFlight() {
        return rows(Rearrangement.class, 0, 0, lastId).values().stream()
                .filter(each -> each.state().isInFlight())
                .map(Rearrangement::id)
                .toList();
    }

    @Override
    public Optional<Instant> dueAt(TimerName timer) {
        return Optional.ofNullable(timers.get(timer));
    }

    @Override
    public long newRearrangementId() {
        return ++lastId;
    }

    /** A row that can be changed in place is stored as a document. */
    private static <V> V copy(Class<V> type, Object row) {
        return type.isAnnotationPresent(JsonAutoDetect.class)
                ? Documents.read(Documents.write(row), type)
                : type.cast(row);
    }

    private void fire(ExpertJob job, TimerName timer) {
        if (timer.equals(TriggerSchedule.NEXT_LOOK)) {
            AutoTrigger.look(job);
        } else if (timer.equals(Windows.REPORT_DEADLINE)) {
            AutoTrigger.reportDeadlinePassed(job);
        } else {
            delivery.timerDue(job, timer);
        }
    }

    private NavigableMap<Long, Object> table(Class<?> type, long parent) {
        return tables.computeIfAbsent(List.of(type, parent), key -> new TreeMap<>());
    }
}

package dev.ballast.experts.store;

import dev.ballast.experts.rules.planning.PlanPriority;
import dev.ballast.experts.store.QueuedPlan.Subject;
import dev.ballast.platform.Durations;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import jakarta.annotation.PreDestroy;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.concurrent.CustomizableThreadFactory;
import org.springframework.stereotype.Component;

/**
 * Makes this server's plans, a few at once and in the order of {@link WaitingPlans}. They run under no lock, and on no
 * timer's thread. One more thread is kept for forced plans, so that a dead rank never waits for another job's long plan.
 */
@Component
public class PlanQueue {
    private static final Logger LOG = LoggerFactory.getLogger(PlanQueue.class);
    private static final Duration PATIENCE = Duration.ofSeconds(30);

    /** Waiting plans may hold one part in so many of the heap. */
    private static final int HEAP_PARTS = 8;

    private final int atOnce;
    private final WaitingPlans waiting;
    private final Map<Subject, PlanPriority> running = new HashMap<>();
    private final Map<Subject, CompletableFuture<Void>> awaited = new HashMap<>();
    private final ExecutorService planners = Executors.newCachedThreadPool(daemons("plan-"));

    /** Plans are submitted right after a commit, on a thread that must not use the database. */
    private final ExecutorService refusals = Executors.newSingleThreadExecutor(daemons("plan-refusals-"));

    private final Counter dropped;

    @Autowired
    PlanQueue(ExpertProperties properties, MeterRegistry meters) {
        this(properties.plansAtOnce(), Runtime.getRuntime().maxMemory() / HEAP_PARTS, meters);
    }

    PlanQueue(int atOnce, long mostBytes, MeterRegistry meters) {
        this.atOnce = atOnce;
        this.waiting = new WaitingPlans(mostBytes);
        this.dropped = Counter.builder("ballast.experts.plans.dropped")
                .description("Plans that were dropped because those waiting held too much of the heap")
                .register(meters);
        Gauge.builder("ballast.experts.plans.pending", this::pending)
                .description("Plans that are waiting or being made")
                .register(meters);
    }

    /** Waits for a plan that an operator asked for, or refuses with 429 if its turn does not come. */
    public <T> T inTurn(String job, PlanPriority priority, Supplier<T> planning) {
        CompletableFuture<T> result = new CompletableFuture<>();
        Subject subject = new Subject(job, "trigger " + UUID.randomUUID());
        QueuedPlan plan = new QueuedPlan(
                subject,
                priority,
                0,
                () -> true,
                () -> result.completeAsync(planning, Runnable::run),
                result::completeExceptionally);
        submit(plan);
        if (!await(job, subject.what(), PATIENCE) && withdraw(plan)) {
            throw Refusal.tooMany(
                    "the server has been making its limit of %s for %s; try again, or raise ballast.experts.plans-at-once",
                    Words.count(atOnce, "plan"), Durations.format(PATIENCE));
        }
        try {
            return result.join();
        } catch (CompletionException failed) {
            throw failed.getCause() instanceof RuntimeException cause ? cause : failed;
        }
    }

    /** Completes once no plan of this subject waits or runs, and its owner has the result or the refusal. */
    public synchronized CompletableFuture<Void> done(String job, String what) {
        CompletableFuture<Void> done = awaited.get(new Subject(job, what));
        return done == null ? CompletableFuture.completedFuture(null) : done.copy();
    }

    /** Blocks until {@link #done}. False if the plan is still at work. */
    public boolean await(String job, String what, Duration patience) {
        return done(job, what)
                .thenApply(nothing -> true)
                .completeOnTimeout(false, patience.toNanos(), TimeUnit.NANOSECONDS)
                .join();
    }

    synchronized void submit(QueuedPlan plan) {
        if (planners.isShutdown()) {
            throwAway(plan, stopping());
            return;
        }
        PlanPriority atWork = running.get(plan.subject());
        if (atWork != null && atWork.compareTo(plan.priority()) <= 0) {
            return;
        }
        awaited.computeIfAbsent(plan.subject(), subject -> new CompletableFuture<>());
        for (QueuedPlan unfit : waiting.add(plan)) {
            dropped.increment();
            throwAway(unfit, Refusal.tooMany("the plans that wait hold all of their share of the server's heap"));
        }
        startNext();
    }

    /** Frees the heap of plans whose job or replica has gone, on whichever server it was deleted. */
    @Scheduled(fixedDelayString = "10s", initialDelayString = "10s")
    void dropUnwanted() {
        for (QueuedPlan plan : allWaiting()) {
            if (!plan.wanted().getAsBoolean()) {
                withdraw(plan);
            }
        }
    }

    /** No interrupt: it would close H2's file under a running transaction. */
    @PreDestroy
    synchronized void stop() {
        planners.shutdown();
        for (QueuedPlan plan : waiting.all()) {
            waiting.remove(plan);
            throwAway(plan, stopping());
        }
    }

    private synchronized void startNext() {
        Optional<QueuedPlan> next = waiting.take(this::canStart);
        while (next.isPresent()) {
            QueuedPlan plan = next.get();
            running.put(plan.subject(), plan.priority());
            planners.execute(() -> run(plan));
            next = waiting.take(this::canStart);
        }
    }

    private boolean canStart(QueuedPlan plan) {
        int threads = plan.priority() == PlanPriority.FORCED ? atOnce + 1 : atOnce;
        return running.size() < threads && !running.containsKey(plan.subject());
    }

    private void run(QueuedPlan plan) {
        try {
            if (plan.wanted().getAsBoolean()) {
                plan.work().run();
            }
        } catch (Refusal refusal) {
            tell(plan.subject(), plan.refused(), refusal);
        } catch (RuntimeException | OutOfMemoryError failure) {
            LOG.warn("The plan for {} of job {} failed", plan.subject().what(), plan.job(), failure);
            tell(
                    plan.subject(),
                    plan.refused(),
                    Refusal.unavailable("planning failed; the server's log has the cause"));
        } finally {
            synchronized (this) {
                running.remove(plan.subject());
                startNext();
            }
            finish(plan.subject());
        }
    }

    /** Keeps no hold on the plan itself, so that its loads are freed at once. */
    private void throwAway(QueuedPlan plan, Refusal why) {
        Subject subject = plan.subject();
        Consumer<Refusal> owner = plan.refused();
        refusals.execute(() -> {
            tell(subject, owner, why);
            finish(subject);
        });
    }

    private static void tell(Subject subject, Consumer<Refusal> owner, Refusal why) {
        try {
            owner.accept(why);
        } catch (RuntimeException failure) {
            LOG.warn(
                    "Job {} could not be told that {} has no plan: {}",
                    subject.job(),
                    subject.what(),
                    failure.toString());
        }
    }

    private boolean withdraw(QueuedPlan plan) {
        boolean removed;
        synchronized (this) {
            removed = waiting.remove(plan);
        }
        if (removed) {
            finish(plan.subject());
        }
        return removed;
    }

    /** Wakes the waiters outside this queue's lock, as they may go on to use the database. */
    private void finish(Subject subject) {
        CompletableFuture<Void> done;
        synchronized (this) {
            done = waiting.has(subject) || running.containsKey(subject) ? null : awaited.remove(subject);
        }
        if (done != null) {
            done.complete(null);
        }
    }

    private synchronized List<QueuedPlan> allWaiting() {
        return waiting.all();
    }

    private synchronized int pending() {
        return awaited.size();
    }

    private static Refusal stopping() {
        return Refusal.unavailable("the server is stopping; try again");
    }

    private static CustomizableThreadFactory daemons(String prefix) {
        CustomizableThreadFactory factory = new CustomizableThreadFactory(prefix);
        factory.setDaemon(true);
        return factory;
    }
}

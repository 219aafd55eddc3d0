package dev.ballast.platform.timers;

import dev.ballast.platform.Scope;
import dev.ballast.platform.store.StoreFaults;
import dev.ballast.platform.transactions.Transactions;
import jakarta.annotation.PreDestroy;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.concurrent.CustomizableThreadFactory;
import org.springframework.stereotype.Component;

/** Finds the timers that are due and calls their handlers. Every replica sweeps, and the scope's lock picks one. */
@Component
public class TimerSweeper {
    private static final Logger LOG = LoggerFactory.getLogger(TimerSweeper.class);

    /** A scope that is locked keeps one of them waiting, and a connection with it. */
    private static final int TIMER_THREADS = 12;

    private static final int HEARTBEAT_THREADS = 4;
    private static final long RETRY_MILLIS = 5_000;

    private final Timers timers;
    private final Heartbeats heartbeats;
    private final Uptime uptime;
    private final Transactions transactions;
    private final Map<String, TimerHandler> handlers;

    /** Heartbeats have threads of their own, so that a slow handler cannot delay them. */
    private final ScopeExecutor renewing = new ScopeExecutor("heartbeat-", HEARTBEAT_THREADS);

    private final ScopeExecutor expiring = new ScopeExecutor("timer-", TIMER_THREADS);
    private final Map<Timer, Long> failedAt = new ConcurrentHashMap<>();
    private volatile long sweptNanos = System.nanoTime();

    TimerSweeper(
            Timers timers,
            Heartbeats heartbeats,
            Uptime uptime,
            Transactions transactions,
            List<TimerHandler> handlers,
            List<TimerHandler.Group> groups) {
        this.timers = timers;
        this.heartbeats = heartbeats;
        this.uptime = uptime;
        this.transactions = transactions;
        this.handlers = Stream.concat(handlers.stream(), groups.stream().flatMap(group -> group.handlers().stream()))
                .collect(Collectors.toMap(TimerHandler::kind, handler -> handler));
    }

    /** Sweeps now, and waits for the handlers. */
    public synchronized void settle() {
        renewing.join();
        expiring.join();
        sweep();
        renewing.join();
        expiring.join();
    }

    @Scheduled(fixedDelayString = "500ms")
    synchronized void sweepOnSchedule() {
        try {
            sweep();
        } catch (RuntimeException failure) {
            if (!StoreFaults.isOutage(failure)) {
                throw failure;
            }
            LOG.debug("Timers stand still until the database answers", failure);
        } finally {
            sweptNanos = System.nanoTime();
        }
    }

    /** Since a sweep last ended, with or without success. */
    Duration sinceSweep() {
        return Duration.ofNanos(System.nanoTime() - sweptNanos);
    }

    /** Takes no scope's lock itself, so one busy job delays no other. */
    private void sweep() {
        long now = uptime.pulse();
        failedAt.values().removeIf(failed -> now - failed >= RETRY_MILLIS);
        for (Scope scope : heartbeats.scopes()) {
            renewing.start(
                    scope,
                    () -> attempt(
                            new Timer(scope, "heartbeats"),
                            now,
                            () -> transactions.write(() -> {
                                heartbeats.write(scope);
                                return scope;
                            })));
        }
        timers.kindsDue(now).stream()
                .filter(due -> !failedAt.containsKey(due))
                .collect(Collectors.groupingBy(Timer::scope))
                .forEach((scope, kinds) -> expiring.start(scope, () -> kinds.forEach(due -> expire(due, now))));
    }

    private void expire(Timer due, long now) {
        // A kind without a handler was started by a newer replica, which will see to it.
        TimerHandler handler = handlers.get(due.kind());
        if (handler != null) {
            attempt(due, now, () -> expire(due.scope(), handler, now));
        }
    }

    private void expire(Scope scope, TimerHandler handler, long now) {
        transactions.runIfDeclared(scope, () -> {
            heartbeats.write(scope);
            List<String> holders = timers.takeDue(scope, handler.kind(), now);
            if (!holders.isEmpty()) {
                handler.action().run(scope, holders);
            }
        });
    }

    private void attempt(Timer what, long now, Runnable work) {
        Scope scope = what.scope();
        try {
            work.run();
        } catch (RuntimeException failure) {
            if (StoreFaults.isOutage(failure)) {
                LOG.debug("The {} of {} must wait for the database", what.kind(), scope, failure);
            } else {
                failedAt.put(what, now);
                LOG.warn("The {} of {} failed, and will be tried again", what.kind(), scope, failure);
            }
        }
    }

    @PreDestroy
    void stop() throws InterruptedException {
        renewing.stop();
        expiring.stop();
    }

    /** Runs one task at a time for each scope. */
    private static final class ScopeExecutor {
        private final ExecutorService threads;
        private final Map<Scope, CompletableFuture<Void>> running = new HashMap<>();

        ScopeExecutor(String name, int size) {
            threads = Executors.newFixedThreadPool(size, new CustomizableThreadFactory(name));
        }

        void start(Scope scope, Runnable task) {
            running.values().removeIf(CompletableFuture::isDone);
            if (!running.containsKey(scope)) {
                running.put(scope, CompletableFuture.runAsync(task, threads));
            }
        }

        void join() {
            running.values().forEach(CompletableFuture::join);
        }

        /** No interrupt: it would close H2's file under a running task. */
        void stop() throws InterruptedException {
            threads.shutdown();
            if (!threads.awaitTermination(10, TimeUnit.SECONDS)) {
                LOG.warn("A timer's handler was still at work; it will run again at the next start");
            }
        }
    }
}

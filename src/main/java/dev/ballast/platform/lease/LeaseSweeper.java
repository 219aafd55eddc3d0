package dev.ballast.platform.lease;

import dev.ballast.platform.Scope;
import dev.ballast.platform.store.StoreFaults;
import dev.ballast.platform.store.Transactions;
import jakarta.annotation.PreDestroy;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.concurrent.CustomizableThreadFactory;
import org.springframework.stereotype.Component;

/** Finds the leases that are due and calls their handlers. Every replica sweeps, and the scope's lock picks one. */
@Component
public class LeaseSweeper {
    private static final Logger LOG = LoggerFactory.getLogger(LeaseSweeper.class);
    private static final int THREADS = 4;
    private static final long RETRY_MILLIS = 5_000;

    private final Leases leases;
    private final Uptime uptime;
    private final Transactions transactions;
    private final Map<String, LeaseHandler> handlers;

    /** Apart, so that slow handlers cannot keep heartbeats from the other replicas. */
    private final Crew<Scope> renewing = new Crew<>("heartbeat-");

    private final Crew<Lease> expiring = new Crew<>("lease-");
    private final Map<Lease, Long> failedAt = new ConcurrentHashMap<>();

    LeaseSweeper(Leases leases, Uptime uptime, Transactions transactions, List<LeaseHandler> handlers) {
        this.leases = leases;
        this.uptime = uptime;
        this.transactions = transactions;
        this.handlers = handlers.stream().collect(Collectors.toMap(LeaseHandler::kind, handler -> handler));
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
            LOG.debug("Leases stand still until the database answers", failure);
        }
    }

    /** Takes no scope's lock itself, so one busy job delays no other. */
    private void sweep() {
        long now = uptime.pulse();
        failedAt.values().removeIf(failed -> now - failed >= RETRY_MILLIS);
        for (Scope scope : leases.scopesWithHeartbeats()) {
            renewing.start(scope, () -> attempt(new Lease(scope, "heartbeats"), now, () -> {}));
        }
        for (Lease due : leases.kindsDue(now)) {
            // A kind without a handler was granted by a newer replica, which will see to it.
            LeaseHandler handler = handlers.get(due.kind());
            if (handler != null && !failedAt.containsKey(due)) {
                expiring.start(due, () -> attempt(due, now, () -> expire(due.scope(), handler, now)));
            }
        }
    }

    private void expire(Scope scope, LeaseHandler handler, long now) {
        List<String> holders = leases.takeDue(scope, handler.kind(), now);
        if (!holders.isEmpty()) {
            handler.expired(scope, holders);
        }
    }

    /** Under the scope's lock, and after its heartbeats. */
    private void attempt(Lease what, long now, Runnable work) {
        Scope scope = what.scope();
        try {
            boolean declared = transactions.runIfDeclared(scope, () -> {
                leases.writeHeartbeats(scope);
                work.run();
            });
            if (!declared) {
                leases.forgetHeartbeats(scope);
            }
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

    /** Runs one task at a time for each key. */
    private static final class Crew<K> {
        private final ExecutorService threads;
        private final Map<K, CompletableFuture<Void>> running = new HashMap<>();

        Crew(String name) {
            threads = Executors.newFixedThreadPool(THREADS, new CustomizableThreadFactory(name));
        }

        void start(K key, Runnable task) {
            running.values().removeIf(CompletableFuture::isDone);
            if (!running.containsKey(key)) {
                running.put(key, CompletableFuture.runAsync(task, threads));
            }
        }

        void join() {
            running.values().forEach(CompletableFuture::join);
        }

        /** No interrupt: it would close H2's file under a running task. */
        void stop() throws InterruptedException {
            threads.shutdown();
            if (!threads.awaitTermination(10, TimeUnit.SECONDS)) {
                LOG.warn("A lease handler was still at work; it will run again at the next start");
            }
        }
    }
}

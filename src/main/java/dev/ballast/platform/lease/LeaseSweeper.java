package dev.ballast.platform.lease;

import dev.ballast.platform.Scope;
import dev.ballast.platform.store.Transactions;
import jakarta.annotation.PreDestroy;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.dao.DataAccessException;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.concurrent.CustomizableThreadFactory;
import org.springframework.stereotype.Component;
import org.springframework.transaction.TransactionException;

/** Finds the leases that are due and calls their handlers. Every replica sweeps, and the scope's lock picks one. */
@Component
public class LeaseSweeper {
    private static final Logger LOG = LoggerFactory.getLogger(LeaseSweeper.class);
    private static final int THREADS = 4;

    private final Leases leases;
    private final Uptime uptime;
    private final Transactions transactions;
    private final Map<String, LeaseHandler> handlers;
    private final ExecutorService workers =
            Executors.newFixedThreadPool(THREADS, new CustomizableThreadFactory("lease-"));

    /** Handlers at work, by scope and kind, so that a slow one holds back no other. */
    private final Map<Lease, CompletableFuture<Void>> running = new HashMap<>();

    private boolean failing;

    LeaseSweeper(Leases leases, Uptime uptime, Transactions transactions, List<LeaseHandler> handlers) {
        this.leases = leases;
        this.uptime = uptime;
        this.transactions = transactions;
        this.handlers = handlers.stream().collect(Collectors.toMap(LeaseHandler::kind, handler -> handler));
    }

    /** Sweeps now, and waits for the handlers. */
    public synchronized void settle() {
        sweep();
        running.values().forEach(CompletableFuture::join);
    }

    private void sweep() {
        long now = uptime.pulse();
        leases.writeHeartbeats();
        running.values().removeIf(CompletableFuture::isDone);
        for (Lease due : leases.kindsDue(now)) {
            // A kind without a handler was granted by a newer replica, which will see to it.
            LeaseHandler handler = handlers.get(due.kind());
            if (handler != null && !running.containsKey(due)) {
                running.put(due, CompletableFuture.runAsync(() -> expire(due.scope(), handler, now), workers));
            }
        }
    }

    @Scheduled(fixedDelayString = "500ms")
    synchronized void sweepOnSchedule() {
        try {
            sweep();
            failing = false;
        } catch (DataAccessException | TransactionException away) {
            if (!failing) {
                LOG.warn("Leases and deadlines are paused until the database answers: {}", away.getMessage());
            }
            failing = true;
        }
    }

    private void expire(Scope scope, LeaseHandler handler, long now) {
        try {
            transactions.run(scope, () -> {
                List<String> holders = leases.takeDue(scope, handler.kind(), now);
                if (!holders.isEmpty()) {
                    handler.expired(scope, holders);
                }
            });
        } catch (RuntimeException failure) {
            LOG.warn("The {} of {} failed, and will be tried again", handler.kind(), scope, failure);
        }
    }

    /** No interrupt: it would close H2's file under a running handler. */
    @PreDestroy
    void stop() throws InterruptedException {
        workers.shutdown();
        if (!workers.awaitTermination(10, TimeUnit.SECONDS)) {
            LOG.warn("A lease handler was still at work; it will run again at the next start");
        }
    }
}

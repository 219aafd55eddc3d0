package dev.ballast.experts.store;

import dev.ballast.platform.Durations;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import jakarta.annotation.PreDestroy;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.scheduling.concurrent.CustomizableThreadFactory;
import org.springframework.stereotype.Component;

/** Bounds the plans that this server makes at once for its jobs. They run under no lock, and on no timer's thread. */
@Component
public class PlanQueue {
    private static final Logger LOG = LoggerFactory.getLogger(PlanQueue.class);
    private static final Duration PATIENCE = Duration.ofSeconds(30);

    /** Each holds its loads. An automatic plan past this limit is dropped, and its job asks again. */
    private static final int MOST_PENDING = 256;

    private final int atOnce;
    private final Semaphore turns;
    private final ExecutorService threads;
    private final Set<Subject> pending = ConcurrentHashMap.newKeySet();

    private record Subject(String job, String what) {}

    PlanQueue(ExpertProperties properties, MeterRegistry meters) {
        this.atOnce = properties.plansAtOnce();
        this.turns = new Semaphore(atOnce, true);
        CustomizableThreadFactory factory = new CustomizableThreadFactory("plan-");
        factory.setDaemon(true);
        this.threads = Executors.newFixedThreadPool(atOnce, factory);
        Gauge.builder("ballast.experts.plans.pending", pending, Set::size)
                .description("Automatic plans that are waiting or being made")
                .register(meters);
    }

    /** Plans on the caller's thread once its turn comes, or refuses with 429. */
    public <T> T inTurn(Supplier<T> planning) {
        return inTurn(PATIENCE, planning)
                .orElseThrow(() -> Refusal.tooMany(
                        "the server has been making its limit of %s for %s; try again, or raise ballast.experts.plans-at-once",
                        Words.count(atOnce, "plan"), Durations.format(PATIENCE)));
    }

    /** Empty if its turn does not come in time. */
    public <T> Optional<T> inTurn(Duration patience, Supplier<T> planning) {
        try {
            if (!turns.tryAcquire(patience.toMillis(), TimeUnit.MILLISECONDS)) {
                return Optional.empty();
            }
        } catch (InterruptedException stopping) {
            Thread.currentThread().interrupt();
            throw Refusal.unavailable("the server is stopping; try again");
        }
        try {
            return Optional.of(planning.get());
        } finally {
            turns.release();
        }
    }

    void submit(String job, String what, Runnable planning) {
        Subject subject = new Subject(job, what);
        if (threads.isShutdown() || pending.size() >= MOST_PENDING || !pending.add(subject)) {
            return;
        }
        threads.execute(() -> {
            turns.acquireUninterruptibly();
            try {
                if (!threads.isShutdown()) {
                    planning.run();
                }
            } catch (RuntimeException failure) {
                LOG.warn("The automatic plan for {} of job {} failed, and will be tried again", what, job, failure);
            } finally {
                turns.release();
                pending.remove(subject);
            }
        });
    }

    /** No interrupt: it would close H2's file under a running transaction. */
    @PreDestroy
    void stop() {
        threads.shutdown();
    }
}

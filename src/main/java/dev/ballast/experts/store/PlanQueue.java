package dev.ballast.experts.store;

import dev.ballast.platform.Durations;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import jakarta.annotation.PreDestroy;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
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
    private final Map<Subject, CountDownLatch> pending = new ConcurrentHashMap<>();

    private record Subject(String job, String what) {}

    PlanQueue(ExpertProperties properties, MeterRegistry meters) {
        this.atOnce = properties.plansAtOnce();
        this.turns = new Semaphore(atOnce, true);
        CustomizableThreadFactory factory = new CustomizableThreadFactory("plan-");
        factory.setDaemon(true);
        this.threads = Executors.newFixedThreadPool(atOnce, factory);
        Gauge.builder("ballast.experts.plans.pending", pending, Map::size)
                .description("Automatic plans that are waiting or being made")
                .register(meters);
    }

    /** Plans on the caller's thread once its turn comes, or refuses with 429. */
    public <T> T inTurn(Supplier<T> planning) {
        try {
            if (!turns.tryAcquire(PATIENCE.toMillis(), TimeUnit.MILLISECONDS)) {
                throw Refusal.tooMany(
                        "the server has been making its limit of %s for %s; try again, or raise ballast.experts.plans-at-once",
                        Words.count(atOnce, "plan"), Durations.format(PATIENCE));
            }
        } catch (InterruptedException stopping) {
            Thread.currentThread().interrupt();
            throw Refusal.unavailable("the server is stopping; try again");
        }
        try {
            return planning.get();
        } finally {
            turns.release();
        }
    }

    /** Waits for an automatic plan to be made and taken into its job. False if it is still at work. */
    public boolean await(String job, String what, Duration patience) {
        CountDownLatch done = pending.get(new Subject(job, what));
        try {
            return done == null || done.await(patience.toNanos(), TimeUnit.NANOSECONDS);
        } catch (InterruptedException stopping) {
            Thread.currentThread().interrupt();
            return false;
        }
    }

    void submit(String job, String what, Runnable planning) {
        Subject subject = new Subject(job, what);
        CountDownLatch done = new CountDownLatch(1);
        if (threads.isShutdown() || pending.size() >= MOST_PENDING || pending.putIfAbsent(subject, done) != null) {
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
                done.countDown();
            }
        });
    }

    /** No interrupt: it would close H2's file under a running transaction. */
    @PreDestroy
    void stop() {
        threads.shutdown();
    }
}

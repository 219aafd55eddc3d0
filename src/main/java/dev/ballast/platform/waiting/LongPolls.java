package dev.ballast.platform.waiting;

import dev.ballast.platform.Durations;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.admission.HeapBudget;
import dev.ballast.platform.config.Limits;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import jakarta.annotation.PreDestroy;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.context.event.ContextClosedEvent;
import org.springframework.context.event.EventListener;
import org.springframework.scheduling.concurrent.CustomizableThreadFactory;
import org.springframework.stereotype.Component;
import org.springframework.web.context.request.async.DeferredResult;

/** Holds a GET until its answer is worth sending, its time is up or the server stops, and then sends the latest answer. */
@Component
public class LongPolls {
    /** In case a wake-up was lost. */
    private static final Duration REREAD = Duration.ofSeconds(15);

    private static final int THREADS = 4;

    private final Wakeups wakeups;
    private final Limits limits;
    private final HeapBudget heap;
    private final Set<Waiter<?>> waiters = ConcurrentHashMap.newKeySet();
    private final ScheduledThreadPoolExecutor readers = new ScheduledThreadPoolExecutor(
            THREADS, new CustomizableThreadFactory("poll-"), new ThreadPoolExecutor.DiscardPolicy());
    private volatile boolean stopping;

    LongPolls(Wakeups wakeups, Limits limits, HeapBudget heap, MeterRegistry meters) {
        this.wakeups = wakeups;
        this.limits = limits;
        this.heap = heap;
        readers.setRemoveOnCancelPolicy(true);
        readers.setExecuteExistingDelayedTasksAfterShutdownPolicy(false);
        Gauge.builder("ballast.waiters", waiters, Set::size)
                .description("Long polls being held")
                .register(meters);
    }

    /**
     * Answers a GET that may wait.
     *
     * @param wait how long to hold the request; null answers at once
     * @param read reads the answer, in a transaction of its own. It runs on other threads too
     * @param ready whether an answer ends the wait
     */
    public <T> DeferredResult<T> await(Topic topic, @Nullable Duration wait, Supplier<T> read, Predicate<T> ready) {
        if (wait != null && wait.compareTo(limits.longestWait()) > 0) {
            throw Refusal.invalid(
                    "wait=%s is past the limit; ask for %s or less, and ask again",
                    Durations.format(wait), Durations.format(limits.longestWait()));
        }
        // The waiter keeps its own deadline, so that the reply at the deadline is a fresh one.
        DeferredResult<T> reply = new DeferredResult<>(-1L);
        if (wait == null || wait.isZero()) {
            reply.setResult(read.get());
        } else {
            new Waiter<>(topic, System.nanoTime() + wait.toNanos(), read, ready, reply).start();
        }
        return reply;
    }

    /** Runs before the web server waits for open requests. */
    @EventListener(ContextClosedEvent.class)
    void releaseAll() {
        stopping = true;
        waiters.forEach(Waiter::run);
    }

    @PreDestroy
    void stop() {
        readers.shutdown();
    }

    private final class Waiter<T> implements Runnable {
        private final Topic topic;
        private final long deadlineNanos;
        private final Supplier<T> read;
        private final Predicate<T> ready;
        private final DeferredResult<T> reply;
        private final AtomicBoolean queued = new AtomicBoolean();
        private @Nullable Future<?> timer;
        private boolean holdsHeap;

        Waiter(Topic topic, long deadlineNanos, Supplier<T> read, Predicate<T> ready, DeferredResult<T> reply) {
            this.topic = topic;
            this.deadlineNanos = deadlineNanos;
            this.read = read;
            this.ready = ready;
            this.reply = reply;
        }

        /** Subscribes before the first read, so that no commit falls between the two. */
        void start() {
            waiters.add(this);
            wakeups.subscribe(topic, this);
            reply.onCompletion(this::leave);
            check();
            takePlace();
        }

        private synchronized void takePlace() {
            if (!waiters.contains(this)) {
                return;
            }
            boolean withinLimit = waiters.size() <= limits.waiters();
            holdsHeap = withinLimit && heap.holdPoll();
            if (!holdsHeap) {
                leave();
                reply.setErrorResult(Refusal.tooMany(
                        "this replica holds its limit of %d long polls; poll without wait, or raise %s",
                        Math.min(waiters.size(), limits.waiters()),
                        withinLimit ? "its heap" : "ballast.limits.waiters"));
            }
        }

        /** Wake-ups that come while one is queued cost no second read. */
        @Override
        public void run() {
            if (queued.compareAndSet(false, true)) {
                readers.execute(this::check);
            }
        }

        private synchronized void check() {
            queued.set(false);
            if (!waiters.contains(this)) {
                return;
            }
            try {
                T answer = read.get();
                long left = deadlineNanos - System.nanoTime();
                if (left > 0 && !stopping && !ready.test(answer)) {
                    cancelTimer();
                    timer = readers.schedule(this, Math.min(left, REREAD.toNanos()), TimeUnit.NANOSECONDS);
                    return;
                }
                leave();
                reply.setResult(answer);
            } catch (RuntimeException | Error failure) {
                leave();
                reply.setErrorResult(failure);
            }
        }

        private synchronized void leave() {
            waiters.remove(this);
            wakeups.unsubscribe(topic, this);
            if (holdsHeap) {
                holdsHeap = false;
                heap.release();
            }
            cancelTimer();
        }

        private void cancelTimer() {
            if (timer != null) {
                timer.cancel(false);
            }
        }
    }
}

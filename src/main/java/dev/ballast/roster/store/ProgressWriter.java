package dev.ballast.roster.store;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.Scope;
import dev.ballast.platform.store.StoreFaults;
import dev.ballast.platform.timers.Timer;
import dev.ballast.platform.timers.TimerHandler;
import dev.ballast.platform.timers.Timers;
import dev.ballast.platform.transactions.Transactions;
import dev.ballast.roster.rules.RosterData;
import dev.ballast.roster.rules.progress.Alarms;
import dev.ballast.roster.rules.progress.Hang;
import dev.ballast.roster.rules.progress.Hangs;
import dev.ballast.roster.rules.progress.Progress;
import dev.ballast.roster.rules.progress.ProgressReport;
import jakarta.annotation.PreDestroy;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.scheduling.concurrent.CustomizableThreadFactory;

/**
 * Takes progress reports into their rosters in batches, and raises the alarms that follow. Like the heartbeat that
 * carries it, a report may be lost, and the next one makes up for it.
 */
@Configuration(proxyBeanMethods = false)
public class ProgressWriter {
    private static final Logger LOG = LoggerFactory.getLogger(ProgressWriter.class);

    private static final int THREADS = 4;

    /** A batch gathers for this long, and a millisecond more for each member, as it rewrites the progress of all. */
    private static final long GATHER_MILLIS = 500;

    private final RosterStore store;
    private final RosterWriter writer;
    private final ProgressRows rows;
    private final Timers timers;
    private final Transactions transactions;
    private final Map<String, Map<String, ProgressReport>> pending = new HashMap<>();
    private final ScheduledThreadPoolExecutor threads =
            new ScheduledThreadPoolExecutor(THREADS, new CustomizableThreadFactory("progress-"), (task, stopped) -> {});

    ProgressWriter(
            RosterStore store, RosterWriter writer, ProgressRows rows, Timers timers, Transactions transactions) {
        this.store = store;
        this.writer = writer;
        this.rows = rows;
        this.timers = timers;
        this.transactions = transactions;
        threads.setExecuteExistingDelayedTasksAfterShutdownPolicy(false);
    }

    @SuppressWarnings("FutureReturnValueIgnored") // flush logs its own failures.
    public synchronized void offer(String job, String member, ProgressReport report, int members) {
        pending.computeIfAbsent(job, key -> {
                    threads.schedule(() -> flush(job), GATHER_MILLIS + members, TimeUnit.MILLISECONDS);
                    return new HashMap<>();
                })
                .put(member, report);
    }

    /** Writes what this replica holds now. Call it outside any transaction. */
    public void flush(String job) {
        if (!isPending(job)) {
            return;
        }
        Scope scope = RosterStore.scope(job);
        try {
            transactions.run(scope, () -> review(scope, false));
        } catch (RuntimeException failure) {
            take(job);
            boolean expected = failure instanceof Refusal || StoreFaults.isOutage(failure);
            LOG.atLevel(expected ? Level.DEBUG : Level.WARN)
                    .setCause(failure)
                    .log("A batch of progress reports of job {} is lost", job);
        }
    }

    @Bean
    TimerHandler rosterHangs() {
        return new TimerHandler(RosterTimers.HANG, (scope, holders) -> review(scope, true));
    }

    /** {@code due} says that the timer has called. */
    private void review(Scope scope, boolean due) {
        Map<String, ProgressReport> reports = take(scope.job());
        RosterData data = store.get(scope.job()).data();
        if (!data.state().hasGeneration()) {
            return;
        }
        long uptime = timers.uptime();
        Progress before = rows.progress(scope.job(), data.generation().number());
        Progress progress = before.with(reports, data, uptime);
        if (!progress.equals(before)) {
            rows.save(scope.job(), data.generation().number(), progress);
        }
        Alarms known = data.run().alarms();
        Hangs hangs = new Hangs(progress, data);
        Hang found = hangs.at(uptime);
        Hang hung = due ? found : found.limitedTo(known.hung());
        Timer timer = new Timer(scope, RosterTimers.HANG);
        if (hung.equals(found)) {
            hangs.nextDeadline(uptime).ifPresent(deadline -> timers.start(timer, Duration.ofMillis(deadline - uptime)));
        } else {
            timers.start(timer, Duration.ZERO);
        }
        Alarms alarms = Alarms.of(hung, hangs.inferred(), progress.stragglers(known.stragglers()));
        if (!alarms.equals(known) || data.run().incidents().stalled()) {
            writer.underLock(scope, roster -> roster.raise(alarms));
        }
    }

    private synchronized boolean isPending(String job) {
        return pending.containsKey(job);
    }

    private synchronized Map<String, ProgressReport> take(String job) {
        return requireNonNullElse(pending.remove(job), Map.of());
    }

    /** No interrupt: it would close H2's file under a running task. */
    @PreDestroy
    void stop() throws InterruptedException {
        threads.shutdown();
        if (!threads.awaitTermination(10, TimeUnit.SECONDS)) {
            LOG.warn("A batch of progress reports was still being written");
        }
    }
}

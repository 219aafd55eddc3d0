package dev.ballast.platform.timers;

import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.job.Jobs;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Scope;
import dev.ballast.platform.transactions.Transactions;
import dev.ballast.testing.ServerTest;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;

class TimersTest extends ServerTest {
    private static final String KIND = "test.lease";

    private final Scope scope = new Scope(job, "test");
    private final Timer lease = new Timer(scope, KIND, "ann");
    private final List<String> expired = new CopyOnWriteArrayList<>();
    private final List<TimerSweeper> sweepers = new ArrayList<>();

    @Autowired
    private Timers timers;

    @Autowired
    private Heartbeats heartbeats;

    @Autowired
    private Uptime uptime;

    @Autowired
    private Transactions transactions;

    @Autowired
    private Jobs jobs;

    @BeforeEach
    void start() {
        jobs.declare(scope, () -> scope);
        transactions.run(scope, () -> timers.start(lease, ofSeconds(600)));
    }

    @AfterEach
    void stopSweepers() throws InterruptedException {
        for (TimerSweeper sweeper : sweepers) {
            sweeper.stop();
        }
    }

    @Test
    void aLeaseFallsDueOnceAmongSeveralSweepers() {
        List<TimerSweeper> replicas = Stream.generate(this::sweeper).limit(3).toList();
        time.pass(ofSeconds(500));
        replicas.forEach(TimerSweeper::settle);
        assertThat(expired).isEmpty();

        time.pass(ofSeconds(110));
        replicas.forEach(TimerSweeper::sweepOnSchedule);
        replicas.forEach(TimerSweeper::settle);

        assertThat(expired).containsExactly("ann");
        assertThat(timers.dueAt(lease)).isEmpty();
    }

    @Test
    void anOutageCountsAgainstNoLease() {
        TimerSweeper sweeper = sweeper();
        time.pass(ofSeconds(500));
        time.outage(Duration.ofHours(1));
        sweeper.settle();
        assertThat(expired).isEmpty();

        time.pass(ofSeconds(110));
        sweeper.settle();
        assertThat(expired).containsExactly("ann");
    }

    @Test
    void aHeartbeatRenewsALeaseAndRevivesNone() {
        TimerSweeper sweeper = sweeper();
        time.pass(ofSeconds(500));
        heartbeats.renew(lease, ofSeconds(600));
        heartbeats.renew(new Timer(scope, KIND, "nobody"), ofSeconds(1));
        time.pass(ofSeconds(500));
        sweeper.settle();
        assertThat(expired).isEmpty();

        time.pass(ofSeconds(110));
        sweeper.settle();
        assertThat(expired).containsExactly("ann");
    }

    @Test
    void theHeartbeatsOfADeletedJobAreDropped() {
        api.delete("/jobs/" + job).ok();
        heartbeats.renew(lease, ofSeconds(600));
        sweeper().settle();

        assertThat(heartbeats.scopes()).doesNotContain(scope);
    }

    @Test
    void aHandlerThatFailsKeepsItsLeaseAndIsCalledAgain() {
        AtomicInteger calls = new AtomicInteger();
        TimerSweeper sweeper = sweeper(() -> {
            if (calls.incrementAndGet() == 1) {
                throw Refusal.conflict("this failure is part of a test");
            }
        });
        time.pass(ofSeconds(610));
        sweeper.settle();
        assertThat(timers.dueAt(lease)).isPresent();

        time.pass(ofSeconds(10));
        sweeper.settle();
        assertThat(expired).containsExactly("ann");
    }

    @Test
    void aBusyScopeWithHeartbeatsDelaysNoOther() {
        Scope busy = new Scope(job, "busy");
        TimerSweeper sweeper = sweeper();
        time.pass(ofSeconds(610));

        jobs.declare(busy, () -> busy);
        transactions.run(busy, () -> {
            heartbeats.renew(new Timer(busy, KIND), ofSeconds(600));
            CompletableFuture.runAsync(sweeper::sweepOnSchedule);
            org.awaitility.Awaitility.await().atMost(ofSeconds(25)).until(() -> expired.contains("ann"));
        });
    }

    @Test
    void heartbeatsAreWrittenWhileTheirJobIsLockedAndWaitForNoRow() {
        Timer held = new Timer(scope, KIND, "held");
        transactions.run(scope, () -> timers.start(held, ofSeconds(600)));
        Instant first = timers.dueAt(lease).orElseThrow();

        transactions.run(scope, () -> {
            timers.start(held, ofSeconds(600));
            heartbeats.renew(held, ofSeconds(9000));
            heartbeats.renew(lease, ofSeconds(9000));
            org.awaitility.Awaitility.await()
                    .atMost(ofSeconds(8))
                    .until(() -> timers.dueAt(lease).orElseThrow().isAfter(first.plusSeconds(8000)));
        });

        time.pass(Duration.ZERO);
        assertThat(timers.dueAt(held).orElseThrow()).isAfter(first.plusSeconds(8000));
    }

    private TimerSweeper sweeper() {
        return sweeper(() -> {});
    }

    /** The server's own sweeper leaves this kind alone. */
    private TimerSweeper sweeper(Runnable first) {
        TimerHandler handler = new TimerHandler(KIND, (due, holders) -> {
            first.run();
            expired.addAll(holders);
        });
        sweepers.add(new TimerSweeper(timers, heartbeats, uptime, transactions, List.of(handler), List.of()));
        return sweepers.get(sweepers.size() - 1);
    }
}

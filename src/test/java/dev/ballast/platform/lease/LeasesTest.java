package dev.ballast.platform.lease;

import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.job.Jobs;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Scope;
import dev.ballast.platform.store.Transactions;
import dev.ballast.testing.ServerTest;
import java.time.Duration;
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

class LeasesTest extends ServerTest {
    private static final String KIND = "test.lease";

    private final Scope scope = new Scope(job, "test");
    private final Lease lease = new Lease(scope, KIND, "ann");
    private final List<String> expired = new CopyOnWriteArrayList<>();
    private final List<LeaseSweeper> sweepers = new ArrayList<>();

    @Autowired
    private Leases leases;

    @Autowired
    private Uptime uptime;

    @Autowired
    private Transactions transactions;

    @Autowired
    private Jobs jobs;

    @BeforeEach
    void grant() {
        jobs.declare(scope, () -> scope);
        transactions.run(scope, () -> leases.grant(lease, ofSeconds(600)));
    }

    @AfterEach
    void stopSweepers() throws InterruptedException {
        for (LeaseSweeper sweeper : sweepers) {
            sweeper.stop();
        }
    }

    @Test
    void aLeaseFallsDueOnceAmongSeveralSweepers() {
        List<LeaseSweeper> replicas = Stream.generate(this::sweeper).limit(3).toList();
        time.pass(ofSeconds(500));
        replicas.forEach(LeaseSweeper::settle);
        assertThat(expired).isEmpty();

        time.pass(ofSeconds(110));
        replicas.forEach(LeaseSweeper::sweepOnSchedule);
        replicas.forEach(LeaseSweeper::settle);

        assertThat(expired).containsExactly("ann");
        assertThat(leases.expiry(lease)).isEmpty();
    }

    @Test
    void anOutageCountsAgainstNoLease() {
        LeaseSweeper sweeper = sweeper();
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
        LeaseSweeper sweeper = sweeper();
        time.pass(ofSeconds(500));
        leases.heartbeat(lease, ofSeconds(600));
        leases.heartbeat(new Lease(scope, KIND, "nobody"), ofSeconds(1));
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
        leases.heartbeat(lease, ofSeconds(600));
        sweeper().settle();

        assertThat(leases.scopesWithHeartbeats()).doesNotContain(scope);
    }

    @Test
    void aHandlerThatFailsKeepsItsLeaseAndIsCalledAgain() {
        AtomicInteger calls = new AtomicInteger();
        LeaseSweeper sweeper = sweeper(() -> {
            if (calls.incrementAndGet() == 1) {
                throw Refusal.conflict("this failure is part of a test");
            }
        });
        time.pass(ofSeconds(610));
        sweeper.settle();
        assertThat(leases.expiry(lease)).isPresent();

        time.pass(ofSeconds(10));
        sweeper.settle();
        assertThat(expired).containsExactly("ann");
    }

    @Test
    void aBusyScopeWithHeartbeatsDelaysNoOther() {
        Scope busy = new Scope(job, "busy");
        LeaseSweeper sweeper = sweeper();
        time.pass(ofSeconds(610));

        jobs.declare(busy, () -> busy);
        transactions.run(busy, () -> {
            leases.heartbeat(new Lease(busy, KIND), ofSeconds(600));
            CompletableFuture.runAsync(sweeper::sweepOnSchedule);
            org.awaitility.Awaitility.await().atMost(ofSeconds(25)).until(() -> expired.contains("ann"));
        });
    }

    private LeaseSweeper sweeper() {
        return sweeper(() -> {});
    }

    /** The server's own sweeper leaves this kind alone. */
    private LeaseSweeper sweeper(Runnable first) {
        LeaseHandler handler = LeaseHandler.of(KIND, (due, holders) -> {
            first.run();
            expired.addAll(holders);
        });
        sweepers.add(new LeaseSweeper(leases, uptime, transactions, List.of(handler)));
        return sweepers.get(sweepers.size() - 1);
    }
}

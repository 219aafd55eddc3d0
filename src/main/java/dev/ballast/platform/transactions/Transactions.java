package dev.ballast.platform.transactions;

import static java.util.Objects.requireNonNull;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.Scope;
import dev.ballast.platform.store.Store;
import dev.ballast.platform.store.StoreFaults;
import java.sql.Connection;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.springframework.dao.ConcurrencyFailureException;
import org.springframework.dao.DataAccessException;
import org.springframework.dao.DataIntegrityViolationException;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.stereotype.Component;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.transaction.support.TransactionTemplate;

/**
 * Runs all database work. A change holds its scope's row lock until it commits, so the changes to one job's feature
 * happen one at a time across all replicas, and a thrown {@link Refusal} leaves nothing behind.
 */
@Component
public class Transactions {
    private static final Duration PATIENCE = Duration.ofSeconds(30);
    private static final int INSERT_ATTEMPTS = 8;

    private final TransactionTemplate writing;
    private final TransactionTemplate reading;
    private final JdbcTemplate jdbc;
    private final Store store;

    /** Threads queue here first, so that one busy scope holds one connection and not the whole pool. */
    private final Map<Scope, Turnstile> turnstiles = new ConcurrentHashMap<>();

    private static final class Turnstile {
        private final ReentrantLock lock = new ReentrantLock(true);
        private int users;
    }

    Transactions(PlatformTransactionManager manager, JdbcTemplate jdbc, Store store) {
        this.writing = new TransactionTemplate(manager);
        this.reading = new TransactionTemplate(manager);
        this.reading.setReadOnly(true);
        this.jdbc = jdbc;
        this.store = store;
    }

    /** Changes a scope that exists, and otherwise refuses with 404. */
    public <T> T change(Scope scope, Supplier<T> work) {
        return inTurn(
                scope,
                () -> write(() -> {
                    if (!lock(scope)) {
                        throw scope.undeclared();
                    }
                    return work.get();
                }));
    }

    public void run(Scope scope, Runnable work) {
        change(scope, () -> {
            work.run();
            return scope;
        });
    }

    /** Changes a scope, unless its job has been deleted. */
    public void runIfDeclared(Scope scope, Runnable work) {
        inTurn(
                scope,
                () -> write(() -> {
                    boolean declared = lock(scope);
                    if (declared) {
                        work.run();
                    }
                    return declared;
                }));
    }

    /** Changes a scope, adding it to its job first if need be. {@code ensureJob} runs in the same transaction. */
    public <T> T create(Scope scope, Runnable ensureJob, Supplier<T> work) {
        return inTurn(
                scope,
                () -> insertOrUpdate(() -> {
                    if (!lock(scope)) {
                        ensureJob.run();
                        jdbc.update(
                                "insert into job_feature (job, feature) values (?, ?)", scope.job(), scope.feature());
                    }
                    return work.get();
                }));
    }

    /** A write under no lock that inserts a row unless it is there. If another gets in first, it runs again. */
    public <T> T insertOrUpdate(Supplier<T> work) {
        for (int attempt = 1; ; attempt++) {
            try {
                return write(work);
            } catch (DataIntegrityViolationException | ConcurrencyFailureException lostRace) {
                if (attempt == INSERT_ATTEMPTS) {
                    throw lostRace;
                }
            }
        }
    }

    /** A write under no lock, for what belongs to no job's feature. */
    public <T> T write(Supplier<T> work) {
        return requireNonNull(writing.execute(status -> work.get()));
    }

    /** Takes no lock. All its queries see the same commits, unless it is called inside a change. */
    public <T> T read(Supplier<T> work) {
        if (TransactionSynchronizationManager.isActualTransactionActive()) {
            return work.get();
        }
        return requireNonNull(reading.execute(status -> {
            jdbc.execute((Connection connection) -> {
                store.takeSnapshot(connection);
                return connection;
            });
            return work.get();
        }));
    }

    /** Takes the scope's row lock in the present transaction. False when there is no such scope. */
    public boolean lock(Scope scope) {
        try {
            return !jdbc.queryForList(
                            "select 1 from job_feature where job = ? and feature = ? for update",
                            Integer.class,
                            scope.job(),
                            scope.feature())
                    .isEmpty();
        } catch (DataAccessException failure) {
            throw StoreFaults.isLockTimeout(failure) ? busy(scope) : failure;
        }
    }

    private static Refusal busy(Scope scope) {
        return Refusal.tooMany("%s is locked by another change that has not ended; try again", scope);
    }

    /** Makes the present transaction outlast a power cut as well as a crash. */
    public void syncOnCommit() {
        TransactionSynchronizationManager.registerSynchronization(new DiskSync(store));
    }

    /** Runs once the present transaction has committed. It must not use the database on the calling thread. */
    public void afterCommit(Runnable action) {
        TransactionSynchronizationManager.registerSynchronization(new TransactionSynchronization() {
            @Override
            public void afterCompletion(int status) {
                if (status == STATUS_COMMITTED) {
                    action.run();
                }
            }
        });
    }

    /** A record, so that many requests in one transaction are equal and sync once. */
    private record DiskSync(Store store) implements TransactionSynchronization {
        @Override
        public void afterCommit() {
            store.sync();
        }
    }

    private <T> T inTurn(Scope scope, Supplier<T> work) {
        Turnstile turnstile = turnstiles.compute(scope, (key, present) -> {
            Turnstile joined = present == null ? new Turnstile() : present;
            joined.users++;
            return joined;
        });
        try {
            if (!turnstile.lock.tryLock(PATIENCE.toMillis(), TimeUnit.MILLISECONDS)) {
                throw busy(scope);
            }
            try {
                return work.get();
            } finally {
                turnstile.lock.unlock();
            }
        } catch (InterruptedException stopping) {
            Thread.currentThread().interrupt();
            throw Refusal.unavailable("the server is stopping; try again");
        } finally {
            turnstiles.computeIfPresent(scope, (key, present) -> --present.users == 0 ? null : present);
        }
    }
}

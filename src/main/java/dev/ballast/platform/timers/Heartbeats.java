package dev.ballast.platform.timers;

import dev.ballast.platform.Scope;
import dev.ballast.platform.transactions.Transactions;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.springframework.jdbc.core.namedparam.MapSqlParameterSource;
import org.springframework.jdbc.core.namedparam.NamedParameterJdbcTemplate;
import org.springframework.jdbc.core.namedparam.SqlParameterSource;
import org.springframework.stereotype.Component;

/**
 * Renews leases in batches. The batches wait for no lock: however long a job is locked, every replica's heartbeats reach
 * the database, where the others look before they let a lease run out.
 */
@Component
public class Heartbeats {
    /** Added to each term, because the next heartbeat may wait in another replica's batch. */
    private static final Duration BATCH_ALLOWANCE = Duration.ofSeconds(1);

    private static final String RENEW =
            """
            update lease set due = :due where %1$s and exists (select 1 from lease where %1$s for update skip locked)
            """.formatted("job = :job and feature = :feature and kind = :kind and holder = :holder");

    private final NamedParameterJdbcTemplate jdbc;
    private final Timers timers;
    private final Uptime uptime;
    private final Transactions transactions;
    private final Map<Scope, Map<Timer, Heartbeat>> pending = new HashMap<>();
    private long taken;

    /** The number keeps a heartbeat that arrives during a batch from passing for the one that was written. */
    private record Heartbeat(Duration term, long number) {}

    Heartbeats(NamedParameterJdbcTemplate jdbc, Timers timers, Uptime uptime, Transactions transactions) {
        this.jdbc = jdbc;
        this.timers = timers;
        this.uptime = uptime;
        this.transactions = transactions;
    }

    /** Starts a running timer again, with the next batch. Needs no transaction, and is the one write that may be lost. */
    public synchronized void renew(Timer lease, Duration term) {
        pending.computeIfAbsent(lease.scope(), scope -> new HashMap<>()).put(lease, new Heartbeat(term, taken++));
    }

    synchronized List<Scope> scopes() {
        return List.copyOf(pending.keySet());
    }

    /** Call it in a transaction. Heartbeats stay pending until its commit, so an outage loses none. */
    void write(Scope scope) {
        Map<Timer, Heartbeat> batch = pendingIn(scope);
        List<Map.Entry<Timer, Heartbeat>> rows = List.copyOf(batch.entrySet());
        int[] renewed = jdbc.batchUpdate(
                RENEW,
                rows.stream().map(row -> values(row.getKey(), row.getValue())).toArray(SqlParameterSource[]::new));
        for (int index = 0; index < renewed.length; index++) {
            Timer lease = rows.get(index).getKey();
            boolean rowWasLocked = renewed[index] == 0 && timers.dueAt(lease).isPresent();
            if (rowWasLocked) {
                batch.remove(lease);
            }
        }
        transactions.afterCommit(() -> forget(scope, batch));
    }

    private SqlParameterSource values(Timer lease, Heartbeat heartbeat) {
        return new MapSqlParameterSource("due", uptime.after(heartbeat.term().plus(BATCH_ALLOWANCE)))
                .addValue("job", lease.scope().job())
                .addValue("feature", lease.scope().feature())
                .addValue("kind", lease.kind())
                .addValue("holder", lease.holder());
    }

    private synchronized Map<Timer, Heartbeat> pendingIn(Scope scope) {
        return new HashMap<>(pending.getOrDefault(scope, Map.of()));
    }

    private synchronized void forget(Scope scope, Map<Timer, Heartbeat> written) {
        pending.computeIfPresent(scope, (key, left) -> {
            written.forEach(left::remove);
            return left.isEmpty() ? null : left;
        });
    }
}

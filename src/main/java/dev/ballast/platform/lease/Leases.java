package dev.ballast.platform.lease;

import dev.ballast.platform.Scope;
import dev.ballast.platform.store.Transactions;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.core.RowCallbackHandler;
import org.springframework.stereotype.Component;

/** Grants, renews and revokes leases. Grant and revoke under the scope's lock, with the change that calls for it. */
@Component
public class Leases {
    private static final String OF_KIND = " where job = ? and feature = ? and kind = ?";
    private static final String OF_HOLDER = OF_KIND + " and holder = ?";

    /** Added to a heartbeat's term, because the next one may wait in another replica's batch. */
    private static final Duration BATCH_ALLOWANCE = Duration.ofSeconds(1);

    private final JdbcTemplate jdbc;
    private final Uptime uptime;
    private final Transactions transactions;
    private final Map<Scope, Map<Lease, Heartbeat>> heartbeats = new HashMap<>();
    private long heartbeatsTaken;

    /** The number tells it from a later one with the same term. */
    private record Heartbeat(Duration term, long number) {}

    Leases(JdbcTemplate jdbc, Uptime uptime, Transactions transactions) {
        this.jdbc = jdbc;
        this.uptime = uptime;
        this.transactions = transactions;
    }

    /** Starts the lease, or starts it again. */
    public void grant(Lease lease, Duration term) {
        grant(lease.scope(), lease.kind(), List.of(lease.holder()), term);
    }

    public void grant(Scope scope, String kind, Collection<String> holders, Duration term) {
        revoke(scope, kind, holders);
        long due = uptime.after(term);
        jdbc.batchUpdate(
                "insert into lease (job, feature, kind, holder, due) values (?, ?, ?, ?, ?)",
                holders.stream()
                        .map(holder -> new Object[] {scope.job(), scope.feature(), kind, holder, due})
                        .toList());
    }

    /** Renews a lease that exists, with the next batch. Needs no transaction, and is the one write that may be lost. */
    public synchronized void heartbeat(Lease lease, Duration term) {
        heartbeats
                .computeIfAbsent(lease.scope(), scope -> new HashMap<>())
                .put(lease, new Heartbeat(term, heartbeatsTaken++));
    }

    public void revoke(Lease lease) {
        revoke(lease.scope(), lease.kind(), List.of(lease.holder()));
    }

    public void revoke(Scope scope, String kind, Collection<String> holders) {
        jdbc.batchUpdate(
                "delete from lease" + OF_HOLDER,
                holders.stream()
                        .map(holder -> new Object[] {scope.job(), scope.feature(), kind, holder})
                        .toList());
    }

    public void revokeAll(Scope scope, String kind) {
        jdbc.update("delete from lease" + OF_KIND, scope.job(), scope.feature(), kind);
    }

    /** When the lease falls due if Ballast stays up. */
    public Optional<Instant> expiry(Lease lease) {
        Scope scope = lease.scope();
        return jdbc
                .query(
                        "select due from lease" + OF_HOLDER,
                        (row, number) -> uptime.toInstant(row.getLong(1)),
                        scope.job(),
                        scope.feature(),
                        lease.kind(),
                        lease.holder())
                .stream()
                .findAny();
    }

    /** The expiry of each holder's lease. */
    public Map<String, Instant> expiries(Scope scope, String kind) {
        Map<String, Instant> expiries = new TreeMap<>();
        RowCallbackHandler collect = row -> expiries.put(row.getString(1), uptime.toInstant(row.getLong(2)));
        jdbc.query("select holder, due from lease" + OF_KIND, collect, scope.job(), scope.feature(), kind);
        return expiries;
    }

    /** One lease for each scope and kind that has any due. */
    List<Lease> kindsDue(long now) {
        return jdbc.query(
                "select distinct job, feature, kind from lease where due <= ?",
                (row, number) -> new Lease(new Scope(row.getString(1), row.getString(2)), row.getString(3)),
                now);
    }

    /** Removes the due leases and returns their holders. */
    List<String> takeDue(Scope scope, String kind, long now) {
        List<String> holders = jdbc.query(
                "select holder from lease" + OF_KIND + " and due <= ? order by holder",
                (row, number) -> row.getString(1),
                scope.job(),
                scope.feature(),
                kind,
                now);
        revoke(scope, kind, holders);
        return holders;
    }

    synchronized List<Scope> scopesWithHeartbeats() {
        return List.copyOf(heartbeats.keySet());
    }

    /** Call it under the scope's lock. They stay pending until the commit, so an outage loses none. */
    void writeHeartbeats(Scope scope) {
        Map<Lease, Heartbeat> batch = pending(scope);
        List<Object[]> rows = new ArrayList<>();
        batch.forEach((lease, beat) -> rows.add(new Object[] {
            uptime.after(beat.term().plus(BATCH_ALLOWANCE)), scope.job(), scope.feature(), lease.kind(), lease.holder()
        }));
        jdbc.batchUpdate("update lease set due = ?" + OF_HOLDER, rows);
        transactions.afterCommit(() -> written(scope, batch));
    }

    synchronized void forgetHeartbeats(Scope scope) {
        heartbeats.remove(scope);
    }

    private synchronized Map<Lease, Heartbeat> pending(Scope scope) {
        return Map.copyOf(heartbeats.getOrDefault(scope, Map.of()));
    }

    private synchronized void written(Scope scope, Map<Lease, Heartbeat> batch) {
        heartbeats.computeIfPresent(scope, (key, pending) -> {
            batch.forEach(pending::remove);
            return pending.isEmpty() ? null : pending;
        });
    }
}

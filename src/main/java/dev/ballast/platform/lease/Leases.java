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
import java.util.concurrent.ConcurrentHashMap;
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
    private final Map<Lease, Duration> heartbeats = new ConcurrentHashMap<>();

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
    public void heartbeat(Lease lease, Duration term) {
        heartbeats.put(lease, term);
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

    void writeHeartbeats() {
        Map<Lease, Duration> batch = Map.copyOf(heartbeats);
        if (batch.isEmpty()) {
            return;
        }
        batch.forEach(heartbeats::remove);
        Map<Scope, List<Object[]>> rows = new HashMap<>();
        batch.forEach((lease, term) -> rows.computeIfAbsent(lease.scope(), scope -> new ArrayList<>())
                .add(new Object[] {
                    uptime.after(term.plus(BATCH_ALLOWANCE)),
                    lease.scope().job(),
                    lease.scope().feature(),
                    lease.kind(),
                    lease.holder()
                }));
        try {
            // Under each scope's row lock, or a batch could deadlock with a change that revokes the same leases.
            rows.forEach((scope, renewals) -> transactions.write(() -> transactions.lock(scope)
                    && jdbc.batchUpdate("update lease set due = ?" + OF_HOLDER, renewals).length > 0));
        } catch (RuntimeException failure) {
            batch.forEach(heartbeats::putIfAbsent);
            throw failure;
        }
    }
}

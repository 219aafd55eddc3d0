package dev.ballast.platform.timers;

import dev.ballast.platform.Scope;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.core.RowCallbackHandler;
import org.springframework.stereotype.Component;

/** Starts and cancels timers. Do so under the scope's lock, with the change that calls for it. */
@Component
public class Timers {
    private static final String OF_KIND = " from lease where job = ? and feature = ? and kind = ?";
    private static final String OF_HOLDER = OF_KIND + " and holder = ?";

    private final JdbcTemplate jdbc;
    private final Uptime uptime;

    Timers(JdbcTemplate jdbc, Uptime uptime) {
        this.jdbc = jdbc;
        this.uptime = uptime;
    }

    /** Starts the timer, or starts it again. */
    public void start(Timer timer, Duration term) {
        start(timer.scope(), timer.kind(), List.of(timer.holder()), term);
    }

    public void start(Scope scope, String kind, Collection<String> holders, Duration term) {
        cancel(scope, kind, holders);
        long due = uptime.after(term);
        jdbc.batchUpdate(
                "insert into lease (job, feature, kind, holder, due) values (?, ?, ?, ?, ?)",
                holders.stream()
                        .map(holder -> new Object[] {scope.job(), scope.feature(), kind, holder, due})
                        .toList());
    }

    public void cancel(Timer timer) {
        cancel(timer.scope(), timer.kind(), List.of(timer.holder()));
    }

    public void cancel(Scope scope, String kind, Collection<String> holders) {
        jdbc.batchUpdate(
                "delete" + OF_HOLDER,
                holders.stream()
                        .map(holder -> new Object[] {scope.job(), scope.feature(), kind, holder})
                        .toList());
    }

    public void cancelAll(Scope scope, String kind) {
        jdbc.update("delete" + OF_KIND, scope.job(), scope.feature(), kind);
    }

    /** The timers' clock in milliseconds, for a feature that has too many deadlines to give each a timer. */
    public long uptime() {
        return uptime.after(Duration.ZERO);
    }

    /** When the timer falls due if Ballast stays up. */
    public Optional<Instant> dueAt(Timer timer) {
        Scope scope = timer.scope();
        return jdbc
                .query(
                        "select due" + OF_HOLDER,
                        (row, number) -> uptime.toInstant(row.getLong(1)),
                        scope.job(),
                        scope.feature(),
                        timer.kind(),
                        timer.holder())
                .stream()
                .findAny();
    }

    /** By holder. */
    public Map<String, Instant> dueTimes(Scope scope, String kind) {
        Map<String, Instant> times = new TreeMap<>();
        RowCallbackHandler collect = row -> times.put(row.getString(1), uptime.toInstant(row.getLong(2)));
        jdbc.query("select holder, due" + OF_KIND, collect, scope.job(), scope.feature(), kind);
        return times;
    }

    /** One timer for each scope and kind that has any due. */
    List<Timer> kindsDue(long now) {
        return jdbc.query(
                "select distinct job, feature, kind from lease where due <= ?",
                (row, number) -> new Timer(new Scope(row.getString(1), row.getString(2)), row.getString(3)),
                now);
    }

    /** Removes the due timers and returns their holders. It locks their rows, as a heartbeat may be renewing one. */
    List<String> takeDue(Scope scope, String kind, long now) {
        List<String> holders = jdbc.query(
                "select holder" + OF_KIND + " and due <= ? order by holder for update",
                (row, number) -> row.getString(1),
                scope.job(),
                scope.feature(),
                kind,
                now);
        cancel(scope, kind, holders);
        return holders;
    }
}

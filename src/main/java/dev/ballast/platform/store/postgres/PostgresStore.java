package dev.ballast.platform.store.postgres;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.store.Database;
import dev.ballast.platform.store.Store;
import java.net.SocketTimeoutException;
import java.security.SecureRandom;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;
import org.postgresql.PGNotification;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.jdbc.core.JdbcTemplate;

/** PostgreSQL, watched over one connection outside the pool, which also receives the other replicas' notifications. */
public final class PostgresStore implements Store {
    static final String CHANNEL = "ballast";

    private static final Logger LOG = LoggerFactory.getLogger(PostgresStore.class);
    private static final int PROBE_EVERY_MILLIS = 500;
    private static final int PROBE_LIMIT_MILLIS = 4_000;

    /** A write that changes nothing. Only a commit shows that a synchronous standby is away, or a disk full. */
    private static final String PROBE = "update uptime set seen_at = seen_at";

    private static final String NO_SCHEMA_YET = "42P01";

    /** The URL overrides these. A host that drops packets must not use up the time for the hosts after it. */
    private static final Map<String, String> DEFAULTS = Map.of(
            "ApplicationName", "ballast",
            "targetServerType", "primary",
            "connectTimeout", "2",
            "loginTimeout", "20",
            "socketTimeout", "60");

    /** Each session holds a shared advisory lock with this first key, and its replica's number as the second. */
    private static final int SESSION_MARK = 0x42414c;

    /** A session that waits for a standby outlives its connection, and keeps its locks. */
    private static final String END_EARLIER_SESSIONS = """
            select pg_terminate_backend(pid) from pg_locks
            where locktype = 'advisory' and classid = %d and objid = %d and pid <> pg_backend_pid()
            """;

    /** A replica that vanishes or freezes must not keep a job's row lock. */
    private static final String SESSION = """
            set lock_timeout = '30s';
            set idle_in_transaction_session_timeout = '2min';
            set tcp_keepalives_idle = 10;
            set tcp_keepalives_interval = 2;
            set tcp_keepalives_count = 5
            """;

    private final int replica = new SecureRandom().nextInt(Integer.MAX_VALUE);
    private final Thread watcher;
    private final String url;
    private final Properties properties = new Properties();
    private final Set<Connection> pooled = Collections.newSetFromMap(new WeakHashMap<>());
    private final List<Notifications.Listener> listeners = new CopyOnWriteArrayList<>();
    private volatile Runnable recovered = () -> {};
    private volatile boolean away;
    private volatile boolean closed;

    public PostgresStore(String url, @Nullable String username, @Nullable String password) {
        this.url = url;
        properties.putAll(DEFAULTS);
        if (username != null) {
            properties.put("user", username);
        }
        if (password != null) {
            properties.put("password", password);
        }
        try {
            Connection first = openFirstWatch();
            watcher = new Thread(() -> watch(first), "postgres-watch");
            watcher.setDaemon(true);
            watcher.start();
        } catch (SQLException unreachable) {
            // The driver's message may quote the URL, whose query may hold the password.
            String address = url.replaceFirst("\\?.*", "");
            throw Refusal.unavailable(
                    "PostgreSQL at %s cannot be used; check spring.datasource.url, username and password. The driver says: %s",
                    address, String.valueOf(unreachable.getMessage()).replace(url, address));
        }
    }

    /** Whether any server is connected to that database. */
    public static boolean hasServers(JdbcTemplate database) {
        return !database.queryForList("""
                        select 1 from pg_locks l join pg_database d on d.oid = l.database
                        where locktype = 'advisory' and classid = %d and datname = current_database()
                        """.formatted(SESSION_MARK)).isEmpty();
    }

    @Override
    public Database database() {
        return Database.POSTGRESQL;
    }

    /** Waits out an outage, as the pool would otherwise back off and refill seconds after its end. */
    @Override
    public Connection connect() throws SQLException {
        while (away && !closed) {
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(50));
        }
        Connection connection = open(SESSION);
        synchronized (pooled) {
            pooled.add(connection);
        }
        return connection;
    }

    @Override
    public void onRecovery(Runnable action) {
        recovered = action;
    }

    @Override
    public boolean isAway() {
        return away;
    }

    @Override
    public boolean needsRestart() {
        return !closed && !watcher.isAlive();
    }

    @Override
    public void takeSnapshot(Connection connection) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.execute("set transaction isolation level repeatable read");
        }
    }

    /** PostgreSQL syncs every commit. */
    @Override
    public void sync() {}

    void listen(Notifications.Listener listener) {
        listeners.add(listener);
    }

    @Override
    public void close() {
        closed = true;
    }

    private Connection open(String setUp) throws SQLException {
        Connection connection = DriverManager.getConnection(url, properties);
        try (Statement statement = connection.createStatement()) {
            statement.execute("select pg_advisory_lock_shared(%d, %d); %s".formatted(SESSION_MARK, replica, setUp));
            return connection;
        } catch (SQLException failure) {
            connection.close();
            throw failure;
        }
    }

    private Connection openWatch() throws SQLException {
        Connection connection = open(END_EARLIER_SESSIONS.formatted(SESSION_MARK, replica) + "; listen " + CHANNEL);
        connection.setNetworkTimeout(Runnable::run, PROBE_LIMIT_MILLIS);
        return connection;
    }

    /** Refuses a database that commits nothing, and leaves no session there for a restart to add to. */
    private Connection openFirstWatch() throws SQLException {
        Connection connection = openWatch();
        try {
            probe(connection);
            return connection;
        } catch (SQLException failure) {
            connection.close();
            openWatch().close();
            throw failure.getCause() instanceof SocketTimeoutException
                    ? new SQLException("a write did not commit in time; is its synchronous standby away?", failure)
                    : failure;
        }
    }

    private void watch(Connection first) {
        for (Connection next = first; next != null; next = reconnect()) {
            try (Connection connection = next) {
                long nextProbe = System.nanoTime();
                while (!closed) {
                    if (System.nanoTime() - nextProbe >= 0) {
                        probe(connection);
                        nextProbe = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(PROBE_EVERY_MILLIS);
                    }
                    if (away) {
                        LOG.info("The database is back");
                        recovered.run();
                        away = false;
                        listeners.forEach(Notifications.Listener::mayHaveMissed);
                    }
                    for (PGNotification note :
                            connection.unwrap(PGConnection.class).getNotifications(PROBE_EVERY_MILLIS)) {
                        listeners.forEach(listener -> listener.received(note.getParameter()));
                    }
                }
            } catch (SQLException | RuntimeException failure) {
                lose(failure);
            }
        }
    }

    private static void probe(Connection connection) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.execute(PROBE);
        } catch (SQLException failure) {
            if (!NO_SCHEMA_YET.equals(failure.getSQLState())) {
                throw failure;
            }
        }
    }

    private @Nullable Connection reconnect() {
        while (!closed) {
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(PROBE_EVERY_MILLIS / 2));
            try {
                return openWatch();
            } catch (SQLException stillAway) {
                LOG.debug("The database is still away", stillAway);
            }
        }
        return null;
    }

    /** Cuts the pool's connections, which frees the requests that are waiting on a database that hangs. */
    private void lose(Exception cause) {
        if (away || closed) {
            return;
        }
        LOG.warn(
                "The database is away, or commits nothing. Requests get 503 and timers stand still until it is back: {}",
                cause.toString());
        away = true;
        synchronized (pooled) {
            for (Connection connection : pooled) {
                try {
                    connection.abort(Runnable::run);
                } catch (SQLException failure) {
                    LOG.debug("A connection could not be cut", failure);
                }
            }
            pooled.clear();
        }
        listeners.forEach(Notifications.Listener::mayHaveMissed);
    }
}

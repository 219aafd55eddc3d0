package dev.ballast.platform.store.postgres;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.store.Database;
import dev.ballast.platform.store.Store;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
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

/** PostgreSQL, watched over one connection outside the pool, which also receives the other replicas' notifications. */
public final class PostgresStore implements Store {
    static final String CHANNEL = "ballast";

    private static final Logger LOG = LoggerFactory.getLogger(PostgresStore.class);
    private static final int PROBE_EVERY_MILLIS = 500;
    private static final int PROBE_LIMIT_MILLIS = 3_000;

    /** A replica that vanishes or freezes must not keep a job's row lock. */
    private static final String SESSION = """
            set lock_timeout = '30s';
            set idle_in_transaction_session_timeout = '2min';
            set tcp_keepalives_idle = 10;
            set tcp_keepalives_interval = 2;
            set tcp_keepalives_count = 5
            """;

    private final String url;
    private final Properties properties = new Properties();
    private final Set<Connection> pooled = Collections.newSetFromMap(new WeakHashMap<>());
    private final List<Notifications.Listener> listeners = new CopyOnWriteArrayList<>();
    private volatile Runnable recovered = () -> {};
    private volatile boolean away;
    private volatile boolean closed;

    public PostgresStore(String url, @Nullable String username, @Nullable String password) {
        this.url = url;
        properties.putAll(Map.of("ApplicationName", "ballast", "loginTimeout", "10", "socketTimeout", "60"));
        if (username != null) {
            properties.put("user", username);
        }
        if (password != null) {
            properties.put("password", password);
        }
        try {
            Connection first = openWatch();
            Thread watcher = new Thread(() -> watch(first), "postgres-watch");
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
            statement.execute(setUp);
            return connection;
        } catch (SQLException failure) {
            connection.close();
            throw failure;
        }
    }

    private Connection openWatch() throws SQLException {
        return open("listen " + CHANNEL);
    }

    private void watch(Connection first) {
        for (Connection next = first; next != null; next = reconnect()) {
            try (Connection connection = next) {
                connection.setNetworkTimeout(Runnable::run, PROBE_LIMIT_MILLIS);
                while (!closed) {
                    probe(connection);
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
        try (Statement statement = connection.createStatement();
                ResultSet standby = statement.executeQuery("select pg_is_in_recovery()")) {
            if (standby.next() && standby.getBoolean(1)) {
                throw new SQLException("the server is a standby");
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
                "The database is away. Requests get 503 and timers stand still until it is back: {}", cause.toString());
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

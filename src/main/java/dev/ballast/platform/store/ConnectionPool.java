package dev.ballast.platform.store;

import com.zaxxer.hikari.HikariDataSource;
import com.zaxxer.hikari.HikariPoolMXBean;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.sql.SQLTransientConnectionException;
import java.time.Duration;
import org.springframework.jdbc.datasource.AbstractDataSource;

/** Refuses at once while the database is away, where a plain pool would make each caller wait out its timeout. */
public final class ConnectionPool extends HikariDataSource {
    /** For a burst to drain. The pool's own timeout only sets how often a caller checks for an outage. */
    private static final Duration PATIENCE = Duration.ofSeconds(30);

    private final Store store;

    public ConnectionPool(Store store) {
        this.store = store;
        setDataSource(new AbstractDataSource() {
            @Override
            public Connection getConnection() throws SQLException {
                return store.connect();
            }

            @Override
            public Connection getConnection(String username, String password) throws SQLException {
                throw new SQLFeatureNotSupportedException("set spring.datasource.username, not the pool's");
            }

            /** How long the pool waits for a connection being made when it closes. */
            @Override
            public int getLoginTimeout() {
                return 1;
            }
        });
        store.onRecovery(this::renewConnections);
    }

    @Override
    public Connection getConnection() throws SQLException {
        long deadline = System.nanoTime() + PATIENCE.toNanos();
        while (!store.isAway()) {
            try {
                return super.getConnection();
            } catch (SQLTransientConnectionException allInUse) {
                if (System.nanoTime() > deadline) {
                    throw allInUse;
                }
            }
        }
        throw new SQLTransientConnectionException("the database is away", "08001");
    }

    private void renewConnections() {
        HikariPoolMXBean pool = getHikariPoolMXBean();
        if (pool != null && !isClosed()) {
            pool.softEvictConnections();
        }
    }
}

package dev.ballast.platform.store;

import com.zaxxer.hikari.HikariDataSource;
import com.zaxxer.hikari.HikariPoolMXBean;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.sql.SQLTransientConnectionException;
import org.springframework.jdbc.datasource.AbstractDataSource;

/** Refuses at once while the database is away, where a plain pool would make each caller wait out its timeout. */
final class ConnectionPool extends HikariDataSource {
    private final Store store;

    ConnectionPool(Store store) {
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
        if (store.isAway()) {
            throw new SQLTransientConnectionException("the database is away", "08001");
        }
        return super.getConnection();
    }

    private void renewConnections() {
        HikariPoolMXBean pool = getHikariPoolMXBean();
        if (pool != null && !isClosed()) {
            pool.softEvictConnections();
        }
    }
}

package dev.ballast.platform.store;

import static org.assertj.core.api.Assertions.assertThat;

import jakarta.persistence.PersistenceException;
import java.sql.BatchUpdateException;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.CompletionException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.jdbc.UncategorizedSQLException;
import org.springframework.orm.jpa.JpaSystemException;
import org.springframework.transaction.TransactionSystemException;
import org.springframework.transaction.UnexpectedRollbackException;

class StoreFaultsTest {
    @ParameterizedTest
    @CsvSource({
        "08006, An I/O error occurred, true",
        "57P01, terminating connection due to administrator command, true",
        "57P03, the database system is starting up, true",
        "53100, could not extend file, true",
        "25006, cannot execute UPDATE in a read-only transaction, true",
        "55P03, canceling statement due to lock timeout, true",
        "90098, The database has been closed, true",
        ", Connection is closed, true",
        "42601, syntax error, false",
        "23505, duplicate key, false",
        ", anything else, false"
    })
    void anOutageIsKnownThroughEveryWrapper(String state, String message, boolean outage) {
        SQLException cause = new SQLException(message, state);

        assertThat(List.of(
                        new UncategorizedSQLException("query", "select 1", cause),
                        new TransactionSystemException("commit failed", cause),
                        new JpaSystemException(new org.hibernate.TransactionException("Unable to rollback", cause)),
                        new CompletionException(new PersistenceException(cause))))
                .allSatisfy(failure -> assertThat(StoreFaults.isOutage(failure)).isEqualTo(outage));
    }

    @Test
    void aFaultOfOurOwnIsNoOutage() {
        assertThat(StoreFaults.isOutage(new UnexpectedRollbackException("marked as rollback-only")))
                .isFalse();
    }

    @Test
    void aBatchThatMetAClosedStoreIsAnOutage() {
        SQLException batch = new BatchUpdateException("General error", "HY000", new int[0]);
        assertThat(StoreFaults.isOutage(batch)).isFalse();

        batch.setNextException(new SQLException("The database has been closed", "90098"));

        assertThat(StoreFaults.isOutage(batch)).isTrue();
    }
}

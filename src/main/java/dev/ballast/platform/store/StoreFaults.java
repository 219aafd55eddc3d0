package dev.ballast.platform.store;

import static java.util.Objects.requireNonNullElse;

import java.sql.SQLException;
import java.sql.SQLNonTransientConnectionException;
import java.sql.SQLRecoverableException;
import java.sql.SQLTransientException;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.dao.DataAccessResourceFailureException;
import org.springframework.dao.TransientDataAccessException;
import org.springframework.transaction.CannotCreateTransactionException;

/** Tells what a failure says of the database. It looks at the causes, as each layer wraps them in its own way. */
public final class StoreFaults {
    private static final List<String> OUTAGE_STATES = List.of(
            "08", // the connection failed
            "25006", // the server has become a standby
            "25P03", // the transaction was idle for too long
            "40", // deadlock
            "53", // out of disk, memory or connections
            "55P03", // a lock was not to be had
            "57", // shut down or cancelled
            "58", // I/O error
            "90007", // H2: the connection is closed
            "90028", // H2: I/O error
            "90031", "90098", // H2: the database is closed
            "90121");

    private static final int DEEPEST_CAUSE = 32;

    private StoreFaults() {}

    /** Whether the database was away or busy, so that the same request may succeed later. */
    public static boolean isOutage(Throwable failure) {
        return causes(failure)
                .anyMatch(cause -> cause instanceof CannotCreateTransactionException
                        || cause instanceof TransientDataAccessException
                        || cause instanceof DataAccessResourceFailureException
                        // H2's storage engine has failed. It is named, as only store.h2 may use H2's classes.
                        || cause.getClass().getName().equals("org.h2.mvstore.MVStoreException")
                        || (cause instanceof SQLException sql && isOutage(sql)));
    }

    /** Whether a row's lock was waited for in vain. */
    public static boolean isLockTimeout(Throwable failure) {
        return causes(failure)
                .anyMatch(cause -> cause instanceof SQLException sql
                        && List.of("55P03", "HYT00").contains(stateOf(sql)));
    }

    /** Whether a column cannot hold a value, such as text with a NUL character on PostgreSQL. */
    public static boolean isUnfitValue(Throwable failure) {
        return causes(failure)
                .anyMatch(cause ->
                        cause instanceof SQLException sql && stateOf(sql).startsWith("22"));
    }

    private static boolean isOutage(SQLException failure) {
        return failure instanceof SQLTransientException
                || failure instanceof SQLRecoverableException
                || failure instanceof SQLNonTransientConnectionException
                || OUTAGE_STATES.stream().anyMatch(stateOf(failure)::startsWith)
                // The pool's word, without a state, for a connection that it has found broken.
                || "Connection is closed".equals(failure.getMessage());
    }

    private static String stateOf(SQLException failure) {
        return requireNonNullElse(failure.getSQLState(), "");
    }

    private static Stream<Throwable> causes(Throwable failure) {
        return Stream.iterate(failure, Objects::nonNull, StoreFaults::causeOf).limit(DEEPEST_CAUSE);
    }

    /** H2 chains the reason for a failed batch as the next exception. */
    private static @Nullable Throwable causeOf(Throwable failure) {
        return failure.getCause() == null && failure instanceof SQLException sql
                ? sql.getNextException()
                : failure.getCause();
    }
}

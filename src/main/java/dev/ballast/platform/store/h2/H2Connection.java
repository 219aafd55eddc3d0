package dev.ballast.platform.store.h2;

import java.sql.SQLException;
import java.util.Properties;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicInteger;
import org.h2.engine.IsolationLevel;
import org.h2.engine.SessionLocal;
import org.h2.jdbc.JdbcConnection;
import org.h2.mvstore.MVStore;

/** A connection whose commits reach the file whole. */
final class H2Connection extends JdbcConnection {
    /** Commits that may be visible and not yet in their file. */
    private static final AtomicInteger UNSAVED = new AtomicInteger();

    private final SessionLocal session;
    private final MVStore file;

    H2Connection(String url) throws SQLException {
        super(url, new Properties(), "", "", false);
        session = (SessionLocal) getSession();
        file = session.getDatabase().getStore().getMvStore();
    }

    MVStore file() {
        return file;
    }

    /**
     * H2 saves its tables one after another while other threads go on committing, so a crash could leave half of a
     * transaction. Committing under the file's lock rules that out. A reader waits for a commit under way, so that it
     * returns nothing that a crash could still undo.
     */
    @Override
    public void commit() throws SQLException {
        if (session.hasPendingTransaction()) {
            exclusively(() -> {
                UNSAVED.incrementAndGet();
                try {
                    super.commit();
                } finally {
                    UNSAVED.decrementAndGet();
                }
            });
        } else {
            super.commit();
            if (UNSAVED.get() > 0 || file.isClosed()) {
                exclusively(() -> {});
            }
        }
    }

    /** Keeps every other thread from saving or committing. */
    <E extends Exception> void exclusively(Work<E> work) throws E {
        FutureTask<Boolean> task = new FutureTask<>(() -> {
            work.run();
            return true;
        });
        // The task keeps its failure, at which H2 would close the file.
        file.executeFilestoreOperation(task);
        try {
            task.get();
        } catch (ExecutionException | InterruptedException failed) {
            @SuppressWarnings("unchecked")
            E cause = (E) (failed.getCause() instanceof Exception thrown ? thrown : new IllegalStateException(failed));
            throw cause;
        }
    }

    /** H2 ignores the hint. Here it selects a snapshot of all tables, taken at the first query. */
    @Override
    public void setReadOnly(boolean readOnly) {
        session.setIsolationLevel(readOnly ? IsolationLevel.SNAPSHOT : IsolationLevel.READ_COMMITTED);
    }

    /** Closes the database as a crash would. */
    void halt() {
        session.getDatabase().shutdownImmediately();
    }

    interface Work<E extends Exception> {
        void run() throws E;
    }
}

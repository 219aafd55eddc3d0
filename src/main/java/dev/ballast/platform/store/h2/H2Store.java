package dev.ballast.platform.store.h2;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.store.Database;
import dev.ballast.platform.store.Store;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTransientConnectionException;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.h2.engine.Constants;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.scheduling.concurrent.CustomizableThreadFactory;

/** H2 in the data folder. If a failed write closes the file, it is opened again. */
public final class H2Store implements Store {
    private static final Logger LOG = LoggerFactory.getLogger(H2Store.class);
    private static final long TIDY_MILLIS = 250;

    private static final String SETTINGS = String.join(
            ";",
            // Otherwise H2 acknowledges commits that kill -9 then loses.
            "WRITE_DELAY=0",
            // It would wait for a table lock inside a commit, which holds the file's lock.
            "ANALYZE_AUTO=0",
            // A cached result may predate a commit that other queries already see.
            "OPTIMIZE_REUSE_RESULTS=0",
            "DB_CLOSE_ON_EXIT=FALSE",
            "TRACE_LEVEL_FILE=0",
            "LOCK_TIMEOUT=10000",
            "QUERY_CACHE_SIZE=128");

    private final DataFolder folder;
    private final String url;
    private final ScheduledExecutorService tidier =
            Executors.newSingleThreadScheduledExecutor(new CustomizableThreadFactory("h2-tidy-"));
    private final Future<?> tidying;
    private volatile H2File file;
    private volatile Runnable recovered = () -> {};

    public H2Store(Path path) {
        H2File.requireProved(Constants.FULL_VERSION);
        folder = DataFolder.take(path);
        url = url(folder.resolve("ballast"));
        try {
            file = new H2File(url);
        } catch (SQLException unreadable) {
            folder.close();
            throw Refusal.unavailable(
                    "the store in %s cannot be opened; if it is damaged, put a backup in its place with `ballast restore`. H2 says: %s",
                    path, unreadable.getMessage());
        }
        tidying = tidier.scheduleWithFixedDelay(this::tidy, TIDY_MILLIS, TIDY_MILLIS, TimeUnit.MILLISECONDS);
    }

    /** H2 adds ".mv.db" to the path. */
    static String url(Path database) {
        return "jdbc:h2:file:" + database + ";" + SETTINGS;
    }

    @Override
    public Database database() {
        return Database.H2;
    }

    @Override
    public Connection connect() throws SQLException {
        if (isAway()) {
            throw new SQLTransientConnectionException("the store is closed", "08001");
        }
        return new H2Connection(url);
    }

    @Override
    public void onRecovery(Runnable action) {
        recovered = action;
    }

    @Override
    public boolean isAway() {
        return !file.isOpen();
    }

    /** {@link H2Connection#setReadOnly} has seen to it. */
    @Override
    public void takeSnapshot(Connection connection) {}

    @Override
    public void sync() {
        file.sync();
    }

    DataFolder folder() {
        return folder;
    }

    H2File file() {
        return file;
    }

    private synchronized void tidy() {
        try {
            if (file.isOpen()) {
                file.tidy();
            } else if (!tidying.isCancelled()) {
                file.close();
                file = new H2File(url);
                recovered.run();
                LOG.warn("The store was opened again after a failed write; check the free space of its disk");
            }
        } catch (SQLException | RuntimeException failure) {
            LOG.warn("The store cannot be written: {}", failure.getMessage());
        }
    }

    /** No interrupt: it would close the file under a running write. */
    @Override
    public synchronized void close() {
        tidying.cancel(false);
        tidier.shutdown();
        try (folder) {
            file.close();
        }
    }
}

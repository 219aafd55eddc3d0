package dev.ballast.platform.store.h2;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.store.Database;
import dev.ballast.platform.store.Store;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTransientConnectionException;
import java.time.Duration;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.h2.engine.Constants;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;
import org.springframework.scheduling.concurrent.CustomizableThreadFactory;

/** H2 in the data folder. If a failed write closes the file, it is opened again. */
public final class H2Store implements Store {
    private static final Logger LOG = LoggerFactory.getLogger(H2Store.class);
    private static final String DATABASE = "ballast";
    private static final long TIDY_MILLIS = 250;

    private static final Duration REOPEN_EVERY = Duration.ofSeconds(1);

    /** A store that stays closed for this long on a disk with this much room will not open in this process. */
    private static final Duration HOPELESS_AFTER = Duration.ofMinutes(2);

    private static final long AMPLE_ROOM_BYTES = 64 << 20;

    private final DataFolder folder;
    private final ScheduledExecutorService tidier =
            Executors.newSingleThreadScheduledExecutor(new CustomizableThreadFactory("h2-tidy-"));
    private final Future<?> tidying;
    private volatile H2File file;
    private volatile Runnable recovered = () -> {};

    /** When the store was last open, or its disk last seen to be the obstacle. */
    private volatile long excusedNanos = System.nanoTime();

    private long reopenedNanos = System.nanoTime() - REOPEN_EVERY.toNanos();
    private boolean failureLogged;

    public H2Store(Path path) {
        H2File.requireProved(Constants.FULL_VERSION);
        folder = DataFolder.take(path);
        try {
            folder.createStoreFile();
            file = H2File.open(folder.resolve(DATABASE));
        } catch (IOException | SQLException unreadable) {
            folder.close();
            throw Refusal.unavailable(
                    "the store in %s cannot be opened; if it is damaged, put a backup in its place with `ballast restore`. H2 says: %s",
                    path, unreadable.getMessage());
        }
        tidying = tidier.scheduleWithFixedDelay(this::tidy, TIDY_MILLIS, TIDY_MILLIS, TimeUnit.MILLISECONDS);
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
        return file.connect();
    }

    @Override
    public void onRecovery(Runnable action) {
        recovered = action;
    }

    @Override
    public boolean isAway() {
        return !file.isOpen();
    }

    @Override
    public boolean needsRestart() {
        return isAway() && System.nanoTime() - excusedNanos > HOPELESS_AFTER.toNanos();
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

    /** It lets nothing escape, as the executor would then never run it again. */
    private synchronized void tidy() {
        try {
            if (file.isOpen()) {
                excusedNanos = System.nanoTime();
                file.tidy();
            } else if (!tidying.isCancelled() && System.nanoTime() - reopenedNanos >= REOPEN_EVERY.toNanos()) {
                reopen();
            }
        } catch (SQLException | RuntimeException | OutOfMemoryError failure) {
            LOG.atLevel(failureLogged ? Level.DEBUG : Level.WARN)
                    .log("The store cannot be written: {}", failure.toString());
            failureLogged = true;
        }
    }

    private void reopen() throws SQLException {
        reopenedNanos = System.nanoTime();
        if (folder.freeBytes() < AMPLE_ROOM_BYTES) {
            excusedNanos = reopenedNanos;
        }
        file.close();
        file = H2File.open(folder.resolve(DATABASE));
        recovered.run();
        failureLogged = false;
        LOG.warn("The store was opened again after a failed write; its disk has {} MB free", folder.freeBytes() >> 20);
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

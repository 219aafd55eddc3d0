package dev.ballast.platform.store.h2;

import dev.ballast.platform.Refusal;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.WritableByteChannel;
import java.nio.file.Path;
import java.sql.SQLException;
import org.h2.mvstore.FileStore;
import org.h2.mvstore.MVMap;
import org.h2.mvstore.MVStore;
import org.h2.value.VersionedValue;

/**
 * An open H2 file, kept small and fit for a crash. It relies on the storage engine of the pinned H2 version.
 *
 * <p>Each commit writes a new chunk. Left alone, H2 keeps every chunk for 45 s in the hope that the system has synced it
 * by then, and never compacts. Here a chunk is kept exactly until a synced version no longer needs it.
 */
final class H2File {
    /** Change it only once H2StoreTest and the full crash proof have passed on the new version. */
    private static final String PROVED_VERSION = "2.3.232";

    /** Recovery follows a chain of up to 21 chunks from the file's header, so none of those may be overwritten. */
    private static final int VERSIONS_KEPT = 32;

    private static final long COMPACT_ABOVE_BYTES = 16 << 20;
    private static final int COMPACT_BELOW_PERCENT = 50;
    private static final int STEP_BYTES = 1 << 20;

    /** Keeps the database open while the pool has no connection. */
    private final H2Connection keeper;

    private final H2Opening opening;
    private final MVStore file;
    private MVStore.TxCounter synced;

    /** H2 adds ".mv.db" to the path. */
    static H2File open(Path database) throws SQLException {
        H2Opening opening = new H2Opening(database);
        H2Connection keeper = null;
        try {
            keeper = new H2Connection(opening.url());
            return new H2File(opening, keeper);
        } catch (SQLException | RuntimeException | Error failure) {
            try (opening) {
                if (keeper != null) {
                    keeper.halt();
                }
            }
            throw failure;
        }
    }

    private H2File(H2Opening opening, H2Connection keeper) {
        this.opening = opening;
        this.keeper = keeper;
        file = keeper.file();
        synced = file.registerVersionUsage();
        file.setVersionsToKeep(VERSIONS_KEPT);
        file.sync();
        file.setRetentionTime(0);
        for (String name : file.getMapNames()) {
            if (name.startsWith("table.") || name.startsWith("index.")) {
                rollBackLeftovers(file.openMap(name));
            }
        }
        file.commit();
    }

    static void requireProved(String version) {
        if (!version.startsWith(PROVED_VERSION + " ")) {
            throw Refusal.unavailable(
                    "this build has H2 %s, but Ballast's crash safety relies on the internals of H2 %s; build it with that version, or use PostgreSQL",
                    version, PROVED_VERSION);
        }
    }

    /**
     * A crash can leave an uncommitted row without its undo record. H2 would show it to the next transaction that
     * happens to get the same number.
     */
    @SuppressWarnings("unchecked") // A committed row is its own VersionedValue.
    private static void rollBackLeftovers(MVMap<Object, VersionedValue<Object>> map) {
        map.forEach((key, value) -> {
            if (!value.isCommitted()) {
                if (value.getCommittedValue() == null) {
                    map.remove(key);
                } else {
                    map.put(key, (VersionedValue<Object>) value.getCommittedValue());
                }
            }
        });
    }

    H2Connection connect() throws SQLException {
        return new H2Connection(opening.url());
    }

    /** False after a failed write, as on a full disk. */
    boolean isOpen() {
        return !file.isClosed();
    }

    void sync() {
        file.sync();
    }

    /** Moves the live pages out of sparse chunks, syncs, and frees what only the version synced before had needed. */
    synchronized void tidy() {
        if (file.getFileStore().size() > COMPACT_ABOVE_BYTES && file.compact(COMPACT_BELOW_PERCENT, STEP_BYTES)) {
            file.commit();
        }
        MVStore.TxCounter previous = synced;
        keeper.exclusively(() -> synced = file.registerVersionUsage());
        file.sync();
        file.deregisterVersionUsage(previous);
    }

    /** Writes what a crash at this moment would leave. Commits wait until it is done. */
    void copyTo(WritableByteChannel copy) throws IOException {
        keeper.exclusively(() -> {
            FileStore<?> bytes = file.getFileStore();
            for (long at = 0; at < bytes.size(); at += STEP_BYTES) {
                ByteBuffer step = bytes.readFully(null, at, (int) Math.min(STEP_BYTES, bytes.size() - at));
                while (step.hasRemaining()) {
                    copy.write(step);
                }
            }
        });
    }

    /** Leaves no mark of a clean stop, so that every start checks the whole file, as a start after a crash does. */
    synchronized void close() {
        try {
            if (isOpen()) {
                file.sync();
            }
        } finally {
            try (opening) {
                keeper.halt();
            }
        }
    }
}

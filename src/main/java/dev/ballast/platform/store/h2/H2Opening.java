package dev.ballast.platform.store.h2;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.h2.store.fs.FilePath;
import org.h2.store.fs.FilePathWrapper;
import org.jspecify.annotations.Nullable;

/**
 * One opening of a database, under a name of its own. H2 lists its open databases by name, and a connection that
 * outlives a failure strikes that name off the list, even if it has since passed to a healthy successor.
 */
final class H2Opening implements AutoCloseable {
    private static final String SCHEME = "opening";
    private static final AtomicLong NUMBERS = new AtomicLong();
    private static final Map<String, H2Opening> CURRENT = new ConcurrentHashMap<>();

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

    static {
        FilePath.register(new NumberedPath());
    }

    private final String prefix = SCHEME + ":" + NUMBERS.incrementAndGet() + ":";
    private final Path database;
    private @Nullable FileChannel channel;
    private boolean closed;

    /** H2 adds ".mv.db" to the path. */
    H2Opening(Path database) {
        this.database = database;
        CURRENT.put(prefix, this);
    }

    String url() {
        return "jdbc:h2:file:" + prefix + database + ";" + SETTINGS;
    }

    /** Frees the file, whatever state H2 has left it in. Nothing of this opening can write to it afterwards. */
    @Override
    public synchronized void close() {
        closed = true;
        CURRENT.remove(prefix);
        try {
            if (channel != null) {
                channel.close();
            }
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    /** Only once, or a connection that is made during a failure would open the file again without its repairs. */
    private synchronized FileChannel open(FilePath file, String mode) throws IOException {
        if (closed || channel != null) {
            throw new IOException("the store has been closed");
        }
        channel = file.open(mode);
        return channel;
    }

    /** A path of the form {@code opening:7:/data/ballast}. Public, as H2 makes it by reflection. */
    public static final class NumberedPath extends FilePathWrapper {
        @Override
        public String getScheme() {
            return SCHEME;
        }

        @Override
        protected String getPrefix() {
            return prefixOf(name);
        }

        @Override
        protected FilePath unwrap(String path) {
            return FilePath.get(path.substring(prefixOf(path).length()));
        }

        @Override
        public FileChannel open(String mode) throws IOException {
            H2Opening opening = CURRENT.get(getPrefix());
            if (opening == null) {
                throw new IOException("the store has been closed");
            }
            return name.endsWith(".mv.db") ? opening.open(getBase(), mode) : super.open(mode);
        }

        private static String prefixOf(String path) {
            return path.substring(0, path.indexOf(':', SCHEME.length() + 1) + 1);
        }
    }
}

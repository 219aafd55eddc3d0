package dev.ballast.platform.store.h2;

import dev.ballast.platform.Refusal;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;

/** The folder of an H2 store, held by one process at a time. The system frees it when that process dies. */
final class DataFolder implements AutoCloseable {
    static final String STORE_FILE = "ballast.mv.db";

    private final Path path;
    private final FileChannel lock;

    private DataFolder(Path path, FileChannel lock) {
        this.path = path;
        this.lock = lock;
    }

    static DataFolder take(Path path) {
        if (path.toString().contains(";")) {
            throw Refusal.invalid(
                    "the data folder %s has a ';' in its path, which H2 cannot open; choose another", path);
        }
        try {
            Files.createDirectories(path);
            FileChannel lock =
                    FileChannel.open(path.resolve("ballast.lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE);
            if (tryLock(lock)) {
                return new DataFolder(path, lock);
            }
            lock.close();
        } catch (IOException failure) {
            throw Refusal.invalid("the data folder %s cannot be written (%s); choose another", path, failure);
        }
        throw Refusal.conflict(
                "another Ballast is using the data folder %s; stop it, or choose another folder. Replicas need PostgreSQL",
                path);
    }

    private static boolean tryLock(FileChannel channel) throws IOException {
        try {
            return channel.tryLock() != null;
        } catch (OverlappingFileLockException heldByThisProcess) {
            return false;
        }
    }

    Path resolve(String name) {
        return path.resolve(name);
    }

    /** Zero if the disk cannot be asked. */
    long freeBytes() {
        return path.toFile().getUsableSpace();
    }

    @Override
    public void close() {
        try {
            lock.close();
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }
}

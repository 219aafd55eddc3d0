package dev.ballast.platform.store.h2;

import dev.ballast.platform.Refusal;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.stream.IntStream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.util.FileSystemUtils;

/**
 * The folder of an H2 store, held by one process at a time. The system frees it when that process dies. Only its owner
 * can read what Ballast keeps there.
 */
public final class DataFolder implements AutoCloseable {
    public static final String STORE_FILE = "ballast.mv.db";

    private static final String SCRATCH = "ballast.scratch-";
    private static final Logger LOG = LoggerFactory.getLogger(DataFolder.class);

    private final Path path;
    private final FileChannel lock;

    private DataFolder(Path path, FileChannel lock) {
        this.path = path;
        this.lock = lock;
    }

    public static DataFolder take(Path path) {
        if (path.toString().contains(";")) {
            throw Refusal.invalid(
                    "the data folder %s has a ';' in its path, which H2 cannot open; choose another", path);
        }
        try {
            Files.createDirectories(path, ownerOnly(path, "rwx------"));
            FileChannel lock =
                    FileChannel.open(path.resolve("ballast.lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE);
            if (tryLock(lock)) {
                tidy(path);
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

    /** Removes what a killed process left, and closes the files of an earlier release to other users. */
    private static void tidy(Path path) throws IOException {
        try (DirectoryStream<Path> ours = Files.newDirectoryStream(path, "ballast.{lock,mv.db*,scratch-*}")) {
            for (Path file : ours) {
                if (file.getFileName().toString().startsWith(SCRATCH)) {
                    FileSystemUtils.deleteRecursively(file);
                } else {
                    keepPrivate(file);
                }
            }
        }
    }

    static void keepPrivate(Path file) {
        try {
            if (hasPermissions(file)) {
                Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rw-------"));
            }
        } catch (IOException notTheOwner) {
            LOG.warn("Other users may be able to read {}: {}", file, notTheOwner.toString());
        }
    }

    private static FileAttribute<?>[] ownerOnly(Path path, String permissions) {
        return hasPermissions(path)
                ? new FileAttribute<?>[] {
                    PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString(permissions))
                }
                : new FileAttribute<?>[0];
    }

    private static boolean hasPermissions(Path path) {
        return path.getFileSystem().supportedFileAttributeViews().contains("posix");
    }

    public Path storeFile() {
        return path.resolve(STORE_FILE);
    }

    /** H2 would make the file readable by all. It takes an empty one for a new store. */
    void createStoreFile() throws IOException {
        if (Files.notExists(storeFile())) {
            Files.createFile(storeFile(), ownerOnly(path, "rw-------"));
        }
    }

    /** Renames the store to ballast.mv.db.WHY-N, and returns that path. */
    public Path setStoreAside(String why) throws IOException {
        Path free = IntStream.iterate(1, number -> number + 1)
                .mapToObj(number -> path.resolve(STORE_FILE + "." + why + "-" + number))
                .filter(Files::notExists)
                .findFirst()
                .orElseThrow();
        return Files.move(storeFile(), free);
    }

    /** A new folder inside this one that only its owner can enter. */
    Path newScratchFolder() throws IOException {
        return Files.createTempDirectory(path, SCRATCH);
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

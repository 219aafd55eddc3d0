package dev.ballast.platform.store.h2;

import dev.ballast.platform.Refusal;
import java.io.EOFException;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.zip.CRC32;
import java.util.zip.CheckedInputStream;
import java.util.zip.Deflater;
import java.util.zip.ZipEntry;
import java.util.zip.ZipException;
import java.util.zip.ZipFile;
import java.util.zip.ZipOutputStream;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.dao.DataAccessException;
import org.springframework.jdbc.core.JdbcTemplate;

/** A backup is a zip that holds a store's file, with the rows that it had at one moment. */
public final class Backups {
    /**
     * Both maps hold the numbers of tokens, by job.
     *
     * @param endedTokens those that were revoked, or whose job was deleted, after the backup. They do not work
     * @param uncheckedTokens those that work, though no store could say whether they were revoked
     */
    public record Restored(int jobs, Map<String, List<Long>> endedTokens, Map<String, List<Long>> uncheckedTokens) {}

    private Backups() {}

    /** Copies on the store's disk first, so that commits wait for that disk and not for the receiver. */
    static FileChannel snapshot(H2Store store) throws IOException, SQLException {
        try (WorkingCopy copy = new WorkingCopy(store.folder())) {
            try (FileChannel target =
                    FileChannel.open(copy.file(), StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE)) {
                store.file().copyTo(target);
            }
            copy.dropDeletedRows();
            // An open file outlives its name.
            return FileChannel.open(copy.file());
        }
    }

    static void zip(FileChannel snapshot, OutputStream out) throws IOException {
        try (ZipOutputStream zip = new ZipOutputStream(out)) {
            zip.setLevel(Deflater.BEST_SPEED);
            zip.putNextEntry(new ZipEntry(DataFolder.STORE_FILE));
            Channels.newInputStream(snapshot).transferTo(zip);
        }
    }

    /**
     * Makes a backup the folder's store. Nothing changes unless the backup is sound.
     *
     * @param replace whether a store that is there may be set aside, as ballast.mv.db.replaced-N
     */
    public static Restored restore(Path backup, Path dataFolder, boolean replace) throws IOException {
        if (!Files.isRegularFile(backup)) {
            throw Refusal.notFound("there is no file %s", backup);
        }
        try (DataFolder folder = DataFolder.take(dataFolder.toAbsolutePath().normalize())) {
            boolean occupied = Files.exists(folder.storeFile());
            if (occupied && !replace) {
                throw Refusal.conflict("%s holds a store already; pass --replace to set that one aside", dataFolder);
            }
            Successor successor = occupied ? Successor.in(folder) : Successor.UNKNOWN;
            try (WorkingCopy incoming = new WorkingCopy(folder)) {
                unzip(backup, incoming.file());
                Restored restored = successor.applyTo(new JdbcTemplate(incoming.open()));
                incoming.shut();
                DataFolder.keepPrivate(incoming.file());
                if (occupied) {
                    folder.setStoreAside("replaced");
                }
                Files.move(incoming.file(), folder.storeFile(), StandardCopyOption.ATOMIC_MOVE);
                return restored;
            } catch (ZipException | EOFException | SQLException | DataAccessException damaged) {
                throw Refusal.malformed(
                        "%s is not a whole backup (%s); get one from GET /api/v1/admin/backup",
                        backup,
                        NestedExceptionUtils.getMostSpecificCause(damaged).getMessage());
            }
        }
    }

    private static void unzip(Path backup, Path target) throws IOException {
        try (ZipFile zip = new ZipFile(backup.toFile())) {
            ZipEntry entry = zip.getEntry(DataFolder.STORE_FILE);
            if (entry == null) {
                throw new ZipException("it holds no " + DataFolder.STORE_FILE);
            }
            try (CheckedInputStream in = new CheckedInputStream(zip.getInputStream(entry), new CRC32())) {
                Files.copy(in, target, StandardCopyOption.REPLACE_EXISTING);
                if (in.getChecksum().getValue() != entry.getCrc()) {
                    throw new ZipException("its checksum is wrong");
                }
            }
        }
    }
}

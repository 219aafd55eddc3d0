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
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.UUID;
import java.util.stream.IntStream;
import java.util.zip.CRC32;
import java.util.zip.CheckedInputStream;
import java.util.zip.Deflater;
import java.util.zip.ZipEntry;
import java.util.zip.ZipException;
import java.util.zip.ZipFile;
import java.util.zip.ZipOutputStream;
import org.h2.engine.Constants;

/** A backup is a zip that holds the store's file as it was at one moment. */
public final class Backups {
    private static final String INCOMING = "restoring";

    private Backups() {}

    /** Copies on the store's disk first, so that commits wait for that disk and not for the receiver. */
    static FileChannel snapshot(H2Store store) throws IOException {
        FileChannel copy = FileChannel.open(
                store.folder().resolve("backup-" + UUID.randomUUID()),
                StandardOpenOption.CREATE_NEW,
                StandardOpenOption.READ,
                StandardOpenOption.WRITE,
                StandardOpenOption.DELETE_ON_CLOSE);
        try {
            store.file().copyTo(copy);
            return copy.position(0);
        } catch (IOException | RuntimeException failure) {
            copy.close();
            throw failure;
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
     * Makes a backup the folder's store, and returns its number of jobs. Nothing changes unless the backup is sound.
     *
     * @param replace whether a store that is there may be set aside, as ballast.mv.db.replaced-N
     */
    public static int restore(Path backup, Path dataFolder, boolean replace) throws IOException {
        H2File.requireProved(Constants.FULL_VERSION);
        if (!Files.isRegularFile(backup)) {
            throw Refusal.notFound("there is no file %s", backup);
        }
        try (DataFolder folder = DataFolder.take(dataFolder.toAbsolutePath().normalize())) {
            Path store = folder.resolve(DataFolder.STORE_FILE);
            if (Files.exists(store) && !replace) {
                throw Refusal.conflict("%s holds a store already; pass --replace to set that one aside", dataFolder);
            }
            Path incoming = folder.resolve(INCOMING + ".mv.db");
            try {
                unzip(backup, incoming);
                int jobs = countJobs(folder.resolve(INCOMING));
                if (Files.exists(store)) {
                    Files.move(store, freeName(folder));
                }
                Files.move(incoming, store, StandardCopyOption.ATOMIC_MOVE);
                return jobs;
            } catch (ZipException | EOFException | SQLException damaged) {
                throw Refusal.malformed(
                        "%s is not a whole backup (%s); get one from GET /api/v1/admin/backup",
                        backup, damaged.getMessage());
            } finally {
                Files.deleteIfExists(incoming);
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
        try (FileChannel written = FileChannel.open(target, StandardOpenOption.WRITE)) {
            written.force(true);
        }
    }

    private static int countJobs(Path database) throws SQLException {
        H2File file = H2File.open(database);
        try (Connection connection = file.connect();
                Statement statement = connection.createStatement();
                ResultSet count = statement.executeQuery("select count(*) from job")) {
            count.next();
            return count.getInt(1);
        } finally {
            file.close();
        }
    }

    private static Path freeName(DataFolder folder) {
        return IntStream.iterate(1, number -> number + 1)
                .mapToObj(number -> folder.resolve(DataFolder.STORE_FILE + ".replaced-" + number))
                .filter(Files::notExists)
                .findFirst()
                .orElseThrow();
    }
}

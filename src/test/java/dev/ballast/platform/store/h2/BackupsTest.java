package dev.ballast.platform.store.h2;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ballast.platform.Refusal;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Arrays;
import java.util.List;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class BackupsTest {
    @TempDir
    Path folder;

    private Path backup;
    private Path data;

    @BeforeEach
    void backUpTwoJobs() throws IOException, SQLException {
        data = folder.resolve("data");
        backup = folder.resolve("backup.zip");
        try (H2Store store = new H2Store(data);
                Connection connection = store.connect();
                Statement statement = connection.createStatement()) {
            statement.execute("create table job as select x from system_range(1, 2)");
            connection.setAutoCommit(false);
            statement.execute("insert into job values (3)");
            try (FileChannel snapshot = Backups.snapshot(store)) {
                connection.commit();
                Backups.zip(snapshot, Files.newOutputStream(backup));
            }
        }
    }

    @Test
    void aBackupHoldsWhatWasCommittedBeforeIt() throws IOException {
        assertThat(Backups.restore(backup, folder.resolve("new/data"), false)).isEqualTo(2);
        assertThat(data.toFile().list()).containsOnly("ballast.mv.db", "ballast.lock");
    }

    @Test
    void aStoreIsReplacedOnlyOnRequestAndIsKept() throws IOException {
        byte[] before = Files.readAllBytes(data.resolve("ballast.mv.db"));
        assertThatThrownBy(() -> Backups.restore(backup, data, false)).hasMessageContaining("--replace");

        Backups.restore(backup, data, true);
        Backups.restore(backup, data, true);

        assertThat(data.resolve("ballast.mv.db.replaced-1")).hasBinaryContent(before);
        assertThat(data.resolve("ballast.mv.db.replaced-2")).exists();
    }

    @Test
    void aFolderInUseIsRefused() {
        try (H2Store running = new H2Store(data)) {
            assertThatThrownBy(() -> Backups.restore(backup, data, true)).hasMessageContaining("another Ballast");
            assertThat(running.isAway()).isFalse();
        }
    }

    @Test
    void aDamagedBackupChangesNothing() throws IOException {
        byte[] whole = Files.readAllBytes(backup);
        byte[] before = Files.readAllBytes(data.resolve("ballast.mv.db"));
        byte[] flipped = whole.clone();
        flipped[whole.length / 2] ^= 1;
        List<byte[]> damaged = List.of(
                new byte[0],
                "{\"status\": 401}".getBytes(UTF_8),
                Arrays.copyOf(whole, whole.length - 40),
                flipped,
                zipOf("other.txt", ""),
                zipOf("ballast.mv.db", ""),
                zipOf("ballast.mv.db", "not a store".repeat(1000)));

        for (byte[] bytes : damaged) {
            Files.write(backup, bytes);
            assertThatThrownBy(() -> Backups.restore(backup, data, true))
                    .isInstanceOf(Refusal.class)
                    .hasMessageContaining("is not a whole backup");
        }
        assertThat(data.resolve("ballast.mv.db")).hasBinaryContent(before);
        assertThat(data.toFile().list()).containsOnly("ballast.mv.db", "ballast.lock");
    }

    private static byte[] zipOf(String name, String content) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (ZipOutputStream zip = new ZipOutputStream(bytes)) {
            zip.putNextEntry(new ZipEntry(name));
            zip.write(content.getBytes(UTF_8));
        }
        return bytes.toByteArray();
    }
}

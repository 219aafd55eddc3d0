package dev.ballast.platform.store.h2;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ballast.platform.Refusal;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import java.util.zip.ZipOutputStream;
import org.flywaydb.core.Flyway;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;

class BackupsTest {
    private static final String SECRET = "-password";

    @TempDir
    Path folder;

    private Path backup;
    private Path data;

    @BeforeEach
    void backUpTwoJobs() throws IOException, SQLException {
        data = folder.resolve("data");
        backup = folder.resolve("backup.zip");
        try (H2Store store = new H2Store(data);
                Connection connection = store.connect()) {
            JdbcTemplate jdbc = migrated(connection);
            for (String job : List.of("a", "b", "gone")) {
                jdbc.update("insert into job (name, description, created_at) values (?, ?, now())", job, job + SECRET);
            }
            jdbc.update("delete from job where name = 'gone'");
            for (String hash : List.of("a1", "a2", "b3")) {
                issue(jdbc, hash);
            }
            jdbc.update("insert into sign_in values ('a browser', 0)");
            connection.setAutoCommit(false);
            jdbc.update("insert into job (name, description, created_at) values ('late', '', now())");
            try (FileChannel snapshot = Backups.snapshot(store)) {
                connection.commit();
                Backups.zip(snapshot, Files.newOutputStream(backup));
            }
        }
    }

    @Test
    void aBackupHoldsWhatWasCommittedBeforeItAndNothingThatWasDeleted() throws IOException {
        assertThat(Backups.restore(backup, folder.resolve("new/data"), false).jobs())
                .isEqualTo(2);
        assertThat(data.toFile().list()).containsOnly("ballast.mv.db", "ballast.lock");

        assertThat(new String(Files.readAllBytes(data.resolve("ballast.mv.db")), ISO_8859_1))
                .contains("gone" + SECRET);
        try (ZipFile zip = new ZipFile(backup.toFile())) {
            byte[] store = zip.getInputStream(zip.getEntry("ballast.mv.db")).readAllBytes();
            assertThat(new String(store, ISO_8859_1)).contains(SECRET).doesNotContain("gone");
        }
    }

    @Test
    void tokensThatEndedStayEndedAndNoNumberComesTwice() throws IOException, SQLException {
        long[] highest = {0};
        inStore(jdbc -> {
            jdbc.update("delete from job_token where hash = 'a1'");
            jdbc.update("delete from job where name = 'b'");
            jdbc.update(
                    "insert into job_event (deleted_job, feature, type, message, happened_at) values ('b', '', '', '', now())");
            jdbc.execute("alter table job_token alter column id restart with 500");
            highest[0] = issue(jdbc, "a4");
        });

        assertThat(Backups.restore(backup, data, true))
                .isEqualTo(new Backups.Restored(2, Map.of("a", List.of(1L), "b", List.of(3L)), Map.of()));
        inStore(jdbc -> {
            assertThat(jdbc.queryForList("select hash from job_token", String.class))
                    .containsExactly("a2");
            assertThat(jdbc.queryForList("select * from sign_in")).isEmpty();
            assertThat(issue(jdbc, "a5")).isGreaterThan(highest[0]);
        });
    }

    @Test
    void aStoreThatCannotSayLeavesTheTokensWorkingAndListed() throws IOException, SQLException {
        Backups.Restored listed = new Backups.Restored(2, Map.of(), Map.of("a", List.of(1L, 2L), "b", List.of(3L)));
        Files.writeString(data.resolve("ballast.mv.db"), "damaged".repeat(2000));
        assertThat(Backups.restore(backup, data, true)).isEqualTo(listed);

        inStore(jdbc -> jdbc.update("delete from job"));
        assertThat(Backups.restore(backup, data, true)).isEqualTo(listed);
    }

    @Test
    void onlyItsOwnerCanReadTheStore() throws IOException {
        Path store = data.resolve("ballast.mv.db");
        assertThat(List.of(permissions(data), permissions(store))).containsExactly("rwx------", "rw-------");

        Files.setPosixFilePermissions(store, PosixFilePermissions.fromString("rw-r--r--"));
        Backups.restore(backup, data, true);
        assertThat(List.of(permissions(store), permissions(data.resolve("ballast.mv.db.replaced-1"))))
                .containsOnly("rw-------");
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

    private void inStore(Consumer<JdbcTemplate> work) throws SQLException {
        try (H2Store store = new H2Store(data);
                Connection connection = store.connect()) {
            work.accept(new JdbcTemplate(new SingleConnectionDataSource(connection, true)));
        }
    }

    private static JdbcTemplate migrated(Connection connection) {
        SingleConnectionDataSource source = new SingleConnectionDataSource(connection, true);
        Flyway.configure().dataSource(source).load().migrate();
        return new JdbcTemplate(source);
    }

    /** The hash starts with its job's name. */
    private static long issue(JdbcTemplate jdbc, String hash) {
        jdbc.update(
                "insert into job_token (job, hash, description, created_at) values (?, ?, '', now())",
                hash.substring(0, 1),
                hash);
        return jdbc.queryForObject("select id from job_token where hash = ?", Long.class, hash);
    }

    private static String permissions(Path file) throws IOException {
        return PosixFilePermissions.toString(Files.getPosixFilePermissions(file));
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

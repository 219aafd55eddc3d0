package dev.ballast.platform.store.h2;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ballast.platform.store.ConnectionPool;
import dev.ballast.platform.store.StoreFaults;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.jdbc.core.JdbcTemplate;

class H2StoreTest {
    private static final int WRITERS = 6;
    private static final int TABLES = 12;

    @TempDir
    Path folder;

    /** A copy under the file's lock is what kill -9 leaves, so one run stands for many crashes. */
    @Test
    void refusesAVersionOfH2ThatItWasNotProvedWith() {
        assertThatThrownBy(() -> H2File.requireProved("2.4.240 (2025-09-22)"))
                .hasMessageContaining("H2 2.4.240")
                .hasMessageContaining("PostgreSQL");
    }

    @Test
    void aCrashAtAnyMomentLeavesEveryAcknowledgedTransactionAndNoPartOfAnother() throws Exception {
        AtomicLongArray acknowledged = new AtomicLongArray(WRITERS);
        AtomicBoolean going = new AtomicBoolean(true);
        ExecutorService threads = Executors.newCachedThreadPool();
        try (H2Store store = new H2Store(folder.resolve("live"));
                Connection connection = store.connect()) {
            onEachTable(connection, "create table t%d as select x id, 0 n from system_range(0, " + WRITERS + ")");
            List<Future<?>> writers = new ArrayList<>();
            for (int writer = 0; writer < WRITERS; writer++) {
                int id = writer;
                writers.add(threads.submit(() -> count(store, id, going, acknowledged)));
            }
            try {
                for (int crash = 0; crash < Integer.getInteger("ballast.test.crashes", 15); crash++) {
                    long[] before = IntStream.range(0, WRITERS)
                            .mapToLong(acknowledged::get)
                            .toArray();
                    assertWhole(crashImage(store), before);
                }
            } finally {
                going.set(false);
                threads.shutdown();
            }
            for (Future<?> writer : writers) {
                writer.get();
            }
        }
        assertThat(acknowledged.get(0)).isPositive();
    }

    @Test
    void anUncommittedRowThatLostItsUndoRecordIsRolledBack() throws Exception {
        try (H2Store store = new H2Store(folder.resolve("live"))) {
            H2Connection connection = (H2Connection) store.connect();
            execute(connection, "create table t (id int primary key, n int unique); insert into t values (1, 1)");
            connection.setAutoCommit(false);
            execute(connection, "update t set n = 2; insert into t values (3, 3)");
            connection.file().getMapNames().stream()
                    .filter(name -> name.startsWith("undoLog"))
                    .forEach(name -> connection.file().openMap(name).clear());
            connection.file().commit();

            try (H2Store recovered = new H2Store(crashImage(store))) {
                // Each open transaction has another number, and one of them has the dead one's.
                for (int number = 0; number < 4; number++) {
                    Connection reader = recovered.connect();
                    reader.setAutoCommit(false);
                    assertThat(query(reader, "select sum(n) from t where id > 0"))
                            .isEqualTo(1);
                    assertThat(query(reader, "select count(*) from t where n > 1"))
                            .isZero();
                }
            }
        }
    }

    @Test
    void theFileStaysSmallWhileEachCommitLeavesALittleBehind() throws Exception {
        try (H2Store store = new H2Store(folder);
                Connection connection = store.connect()) {
            execute(connection, "create table sums as select space(100000) text; create table log (line varchar)");
            connection.setAutoCommit(false);
            for (int commit = 0; commit < 1000; commit++) {
                execute(connection, "update sums set text = space(100000); insert into log values (space(9000))");
                connection.commit();
                if (commit % 50 == 0) {
                    store.file().tidy();
                }
            }
            // 110 MB were written, and 9 MB of them are live.
            assertThat(Files.size(folder.resolve(DataFolder.STORE_FILE))).isLessThan(45 << 20);
        }
    }

    @Test
    void aReaderKeepsOneViewOfAllTables() throws Exception {
        try (H2Store store = new H2Store(folder);
                Connection reader = store.connect();
                Connection writer = store.connect()) {
            onEachTable(writer, "create table t%d as select 0 n");
            reader.setReadOnly(true);
            reader.setAutoCommit(false);

            assertThat(query(reader, "select n from t0")).isZero();
            onEachTable(writer, "update t%d set n = 1");
            assertThat(query(reader, "select n from t1")).isZero();
            reader.commit();
            assertThat(query(reader, "select n from t1")).isOne();
        }
    }

    @Test
    void aFileThatAFailedWriteClosedIsOpenedAgain() throws Exception {
        try (H2Store store = new H2Store(folder);
                ConnectionPool pool = new ConnectionPool(store)) {
            JdbcTemplate jdbc = new JdbcTemplate(pool);
            jdbc.execute("create table t as select 7 n");
            try (Connection connection = store.connect()) {
                ((H2Connection) connection).file().closeImmediately();
                assertThatThrownBy(connection::commit).matches(StoreFaults::isOutage);
            } catch (SQLException closedAlready) {
                assertThat(StoreFaults.isOutage(closedAlready)).isTrue();
            }

            org.awaitility.Awaitility.await()
                    .atMost(Duration.ofMinutes(1))
                    .ignoreExceptionsMatching(StoreFaults::isOutage)
                    .until(() -> jdbc.queryForObject("select n from t", Integer.class) == 7);
            assertThat(store.isAway()).isFalse();
        }
    }

    @Test
    void aConnectionFromBeforeAFailureCannotHarmTheStoreAfterIt() throws Exception {
        try (H2Store store = new H2Store(folder)) {
            H2Connection early = (H2Connection) store.connect();
            execute(early, "create table t as select 7 n");
            early.file().closeImmediately();
            org.awaitility.Awaitility.await().atMost(Duration.ofMinutes(1)).until(() -> !store.isAway());

            assertThatThrownBy(() -> query(early, "select n from t")).matches(StoreFaults::isOutage);

            try (Connection later = store.connect()) {
                assertThat(query(later, "select n from t")).isEqualTo(7);
            }
            assertThat(store.needsRestart()).isFalse();
        }
    }

    @Test
    void aFolderServesOneStoreAtATime() {
        H2Store first = new H2Store(folder);
        assertThatThrownBy(() -> new H2Store(folder))
                .hasMessageStartingWith("another Ballast is using the data folder " + folder);
        first.close();
        new H2Store(folder).close();
    }

    @Test
    void aDamagedStoreIsRefusedAndLeftAsItIs() throws Exception {
        Path file = Files.writeString(folder.resolve(DataFolder.STORE_FILE), "not a store".repeat(1000));

        assertThatThrownBy(() -> new H2Store(folder)).hasMessageContaining("ballast restore");
        assertThat(file).hasContent("not a store".repeat(1000));
    }

    private static Object count(H2Store store, int id, AtomicBoolean going, AtomicLongArray acknowledged)
            throws SQLException {
        try (Connection connection = store.connect()) {
            connection.setAutoCommit(false);
            while (going.get()) {
                onEachTable(connection, "update t%d set n = n + 1 where id = " + id);
                connection.commit();
                acknowledged.incrementAndGet(id);
            }
        }
        return id;
    }

    private static void assertWhole(Path image, long[] acknowledged) throws SQLException {
        try (H2Store recovered = new H2Store(image);
                Connection connection = recovered.connect()) {
            for (int id = 0; id < WRITERS; id++) {
                Set<Long> counts = new HashSet<>();
                for (int table = 0; table < TABLES; table++) {
                    counts.add(query(connection, "select n from t" + table + " where id = " + id));
                }
                assertThat(counts).hasSize(1);
                assertThat(counts.iterator().next()).isGreaterThanOrEqualTo(acknowledged[id]);
            }
        }
    }

    private Path crashImage(H2Store store) throws IOException {
        Path image = Files.createDirectories(folder.resolve("image"));
        try (FileChannel copy = FileChannel.open(
                image.resolve(DataFolder.STORE_FILE),
                StandardOpenOption.CREATE,
                StandardOpenOption.TRUNCATE_EXISTING,
                StandardOpenOption.WRITE)) {
            store.file().copyTo(copy);
        }
        return image;
    }

    private static void onEachTable(Connection connection, String sql) throws SQLException {
        for (int table = 0; table < TABLES; table++) {
            execute(connection, sql.formatted(table));
        }
    }

    private static void execute(Connection connection, String sql) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.execute(sql);
        }
    }

    private static long query(Connection connection, String sql) throws SQLException {
        try (Statement statement = connection.createStatement();
                ResultSet row = statement.executeQuery(sql)) {
            assertThat(row.next()).isTrue();
            return row.getLong(1);
        }
    }
}

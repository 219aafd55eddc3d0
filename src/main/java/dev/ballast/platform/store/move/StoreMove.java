package dev.ballast.platform.store.move;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.store.Schema;
import dev.ballast.platform.store.h2.DataFolder;
import dev.ballast.platform.store.h2.WorkingCopy;
import dev.ballast.platform.store.postgres.PostgresStore;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.Collectors;
import javax.sql.DataSource;
import org.flywaydb.core.Flyway;
import org.flywaydb.core.api.FlywayException;
import org.jspecify.annotations.Nullable;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.dao.DataAccessException;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;

/**
 * Moves an H2 store into an empty PostgreSQL database. One transaction copies every table that the store has, and
 * commits only if what it reads back is the same. The H2 file is then set aside, unchanged.
 */
public final class StoreMove {
    private static final String MOVED = "moved";

    /** The one table that the migrations give a row. */
    private static final String SEEDED = "uptime";

    /**
     * What was moved.
     *
     * @param mendedTexts those that held a NUL character, which PostgreSQL cannot store, and now hold U+FFFD for it
     */
    public record Moved(int tables, long rows, long mendedTexts, Path keptAs) {}

    private StoreMove() {}

    /** Whether the folder had a store, and has none because of a move. */
    public static boolean isDone(Path dataFolder) {
        return Files.notExists(dataFolder.resolve(DataFolder.STORE_FILE))
                && Files.exists(dataFolder.resolve(DataFolder.STORE_FILE + "." + MOVED + "-1"));
    }

    public static Moved move(Path dataFolder, String url, @Nullable String username, @Nullable String password)
            throws IOException {
        if (Files.notExists(dataFolder.resolve(DataFolder.STORE_FILE))) {
            throw Refusal.notFound("%s holds no %s; give the server's data folder", dataFolder, DataFolder.STORE_FILE);
        }
        if (!url.startsWith("jdbc:postgresql:")) {
            throw Refusal.invalid("the URL must be like jdbc:postgresql://host/database");
        }
        try (DataFolder folder = DataFolder.take(dataFolder.toAbsolutePath().normalize());
                WorkingCopy copy = WorkingCopy.ofStoreIn(folder);
                Connection connection = DriverManager.getConnection(url, username, password)) {
            JdbcTemplate target = new JdbcTemplate(new SingleConnectionDataSource(connection, true));
            if (PostgresStore.hasServers(target)) {
                throw Refusal.conflict("a Ballast is using that database; stop it first");
            }
            DataSource source = copy.open();
            Flyway.configure().dataSource(source).load().migrate();
            Flyway.configure().dataSource(url, username, password).load().migrate();
            connection.setAutoCommit(false);
            List<TableCopy> tables = copyAll(new JdbcTemplate(source), target);
            connection.commit();
            return new Moved(
                    tables.size(),
                    tables.stream().mapToLong(TableCopy::rows).sum(),
                    tables.stream().mapToLong(TableCopy::mendedTexts).sum(),
                    folder.setStoreAside(MOVED));
        } catch (SQLException | DataAccessException | FlywayException failure) {
            // The driver's message may quote the URL, whose query may hold the password.
            String cause = String.valueOf(
                    NestedExceptionUtils.getMostSpecificCause(failure).getMessage());
            throw Refusal.unavailable(
                    "the store was not moved, and is as it was: %s", cause.replace(url, url.replaceFirst("\\?.*", "")));
        }
    }

    private static List<TableCopy> copyAll(JdbcTemplate source, JdbcTemplate target) {
        Schema from = new Schema(source);
        Schema to = new Schema(target);
        if (!from.columns().equals(to.columns())) {
            throw Refusal.conflict(
                    "the store and the database have different tables; use the newest Ballast that has run on either, and a database of Ballast's own");
        }
        List<String> names = from.parentsFirst();
        target.execute("lock table " + names.stream().map(to::quote).collect(Collectors.joining(", ")));
        List<TableCopy> tables = names.stream()
                .map(name -> new TableCopy(name, new TableCopy.End(source, from), new TableCopy.End(target, to)))
                .toList();
        // A move that was cut off after its commit finds its own rows, and has only the file left to set aside.
        boolean empty = tables.stream().allMatch(table -> table.name().equals(SEEDED) || table.targetIsEmpty());
        if (empty) {
            target.update("delete from " + SEEDED);
            tables.forEach(TableCopy::copy);
            from.nextNumbers().forEach(to::continueAt);
        }
        for (TableCopy table : tables) {
            if (!table.hasArrived()) {
                throw empty
                        ? Refusal.unavailable("the table %s arrived changed, so nothing was moved", table.name())
                        : Refusal.conflict("the database holds other data already; give an empty one");
            }
        }
        return tables;
    }
}

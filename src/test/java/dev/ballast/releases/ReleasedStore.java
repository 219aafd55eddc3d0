package dev.ballast.releases;

import dev.ballast.platform.store.h2.Backups;
import io.zonky.test.db.postgres.embedded.EmbeddedPostgres;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.flywaydb.core.Flyway;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;

/** Puts a release's backup where a server can open it: in a data folder, or under -Pfull, row for row in PostgreSQL. */
final class ReleasedStore {
    private ReleasedStore() {}

    /** Returns the settings that point a server at it. */
    static Map<String, String> open(Path backup, String lastMigration) throws IOException {
        Path folder = Files.createTempDirectory(Path.of("target"), "released").toAbsolutePath();
        Backups.restore(backup, folder, false);
        if (!"postgresql".equals(System.getProperty("ballast.test.database"))) {
            return Map.of("ballast.data-dir", folder.toString());
        }
        EmbeddedPostgres postgres = EmbeddedPostgres.builder()
                .setPGStartupWait(Duration.ofMinutes(1))
                .start();
        String url = postgres.getJdbcUrl("postgres", "postgres");
        Flyway.configure()
                .dataSource(url, null, null)
                .target(lastMigration)
                .load()
                .migrate();
        try (SingleConnectionDataSource from = new SingleConnectionDataSource("jdbc:h2:" + folder + "/ballast", true);
                SingleConnectionDataSource to = new SingleConnectionDataSource(url, true)) {
            copy(new JdbcTemplate(from), new JdbcTemplate(to));
        }
        return Map.of("spring.datasource.url", url);
    }

    private static void copy(JdbcTemplate h2, JdbcTemplate postgres) {
        // Turns the foreign keys off, so that the order of the tables does not matter.
        postgres.execute("set session_replication_role = replica");
        List<String> tables = postgres.queryForList(
                "select tablename from pg_tables where schemaname = 'public' and tablename not like 'flyway%'",
                String.class);
        for (String table : tables) {
            postgres.update("delete from " + table);
            for (Map<String, Object> row : h2.queryForList("select * from " + table)) {
                postgres.update(
                        "insert into " + table + " (" + String.join(", ", row.keySet()) + ") values (?"
                                + ", ?".repeat(row.size() - 1) + ")",
                        row.values().toArray());
            }
        }
        postgres.queryForList("select setval(oid, 10000) from pg_class where relkind = 'S'");
    }
}

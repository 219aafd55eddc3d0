package dev.ballast.federation;

import dev.ballast.platform.store.Database;
import jakarta.annotation.PostConstruct;
import java.util.List;
import org.springframework.boot.sql.init.dependency.DependsOnDatabaseInitialization;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Component;

/**
 * Tells H2 that a job's name narrows a search very little. Until it has analysed a table, it prefers the foreign key's
 * index on job to the primary key for updates and deletes, and so scans all of a job's clients for each one.
 */
@Component
@DependsOnDatabaseInitialization
class H2Statistics {
    private static final List<String> LARGE_TABLES = List.of("federation_client", "federation_assignment", "lease");

    private final JdbcClient jdbc;
    private final Database database;

    H2Statistics(JdbcClient jdbc, Database database) {
        this.jdbc = jdbc;
        this.database = database;
    }

    @PostConstruct
    void declare() {
        if (database == Database.H2) {
            LARGE_TABLES.forEach(table -> jdbc.sql("alter table " + table + " alter column job selectivity 1")
                    .update());
        }
    }
}

package dev.ballast.platform.store.h2;

import dev.ballast.platform.store.Database;
import jakarta.annotation.PostConstruct;
import org.springframework.boot.sql.init.dependency.DependsOnDatabaseInitialization;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.stereotype.Component;

/**
 * Tells H2 that a foreign key narrows a search very little. It would otherwise prefer that key's index to a longer
 * primary key, and scan all of a job's rows to update one.
 */
@Component
@DependsOnDatabaseInitialization
class H2QueryPlans {
    private static final String UNMARKED_FOREIGN_KEYS = """
            select distinct 'alter table ' || quote_ident(c.table_name)
                || ' alter column ' || quote_ident(c.column_name) || ' selectivity 1'
            from information_schema.key_column_usage k
            join information_schema.columns c on c.table_schema = k.table_schema
                and c.table_name = k.table_name and c.column_name = k.column_name
            where k.position_in_unique_constraint is not null and c.selectivity <> 1
            """;

    private final JdbcTemplate jdbc;
    private final Database database;

    H2QueryPlans(JdbcTemplate jdbc, Database database) {
        this.jdbc = jdbc;
        this.database = database;
    }

    @PostConstruct
    void markForeignKeys() {
        if (database == Database.H2) {
            jdbc.query(UNMARKED_FOREIGN_KEYS, (row, number) -> row.getString(1)).forEach(jdbc::execute);
        }
    }
}

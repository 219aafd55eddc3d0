package dev.ballast.platform.store;

import static java.util.Objects.requireNonNull;

import java.sql.Connection;
import java.sql.ResultSet;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.springframework.jdbc.core.JdbcTemplate;

/** The tables of a store, as its database describes them. Names are in lower case, whichever database it is. */
public final class Schema {
    private final JdbcTemplate jdbc;
    private final Map<String, List<String>> columns = new TreeMap<>();
    private final boolean upperCase;

    /** A column that numbers its rows. */
    public record Counter(String table, String column) {}

    public Schema(JdbcTemplate jdbc) {
        this.jdbc = jdbc;
        this.upperCase = Boolean.TRUE.equals(
                jdbc.execute((Connection connection) -> connection.getMetaData().storesUpperCaseIdentifiers()));
        jdbc.query("""
                select lower(table_name), lower(column_name) from information_schema.columns
                where table_schema = current_schema and lower(table_name) <> 'flyway_schema_history'
                """, (ResultSet row) -> {
            columns.computeIfAbsent(row.getString(1), table -> new ArrayList<>())
                    .add(row.getString(2));
        });
        columns.values().forEach(Collections::sort);
    }

    /** By table. Both are sorted. */
    public Map<String, List<String>> columns() {
        return columns;
    }

    /** Each table comes after those that it refers to. */
    public List<String> parentsFirst() {
        Set<String> seen = new HashSet<>();
        List<String> order = new ArrayList<>();
        columns.keySet().forEach(table -> addAfterParents(table, seen, order));
        return order;
    }

    /** The number that each counter gives out next. Only H2 answers this. */
    public Map<Counter, Long> nextNumbers() {
        Map<Counter, Long> next = new HashMap<>();
        jdbc.query("""
                select lower(table_name), lower(column_name), identity_base from information_schema.columns
                where table_schema = current_schema and is_identity = 'YES'
                """, (ResultSet row) -> {
            next.put(new Counter(row.getString(1), row.getString(2)), row.getLong(3));
        });
        return next;
    }

    public void continueAt(Counter counter, long next) {
        jdbc.execute("alter table %s alter column %s restart with %d"
                .formatted(quote(counter.table()), quote(counter.column()), next));
    }

    public String quote(String name) {
        return '"' + stored(name) + '"';
    }

    private String stored(String name) {
        return upperCase ? name.toUpperCase(Locale.ROOT) : name;
    }

    private void addAfterParents(String table, Set<String> seen, List<String> order) {
        if (seen.add(table)) {
            parentsOf(table).forEach(parent -> addAfterParents(parent, seen, order));
            order.add(table);
        }
    }

    private List<String> parentsOf(String table) {
        return requireNonNull(jdbc.execute((Connection connection) -> {
            List<String> parents = new ArrayList<>();
            try (ResultSet keys =
                    connection.getMetaData().getImportedKeys(null, connection.getSchema(), stored(table))) {
                while (keys.next()) {
                    parents.add(keys.getString("PKTABLE_NAME").toLowerCase(Locale.ROOT));
                }
            }
            return parents;
        }));
    }
}

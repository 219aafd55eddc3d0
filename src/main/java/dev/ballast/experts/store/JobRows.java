package dev.ballast.experts.store;

import static java.util.Objects.requireNonNull;

import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.ExpertSettings;
import dev.ballast.experts.rules.Storage;
import dev.ballast.experts.rules.Table;
import dev.ballast.experts.rules.TimerName;
import dev.ballast.platform.timers.Timer;
import dev.ballast.platform.timers.Timers;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.core.RowCallbackHandler;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.jdbc.support.GeneratedKeyHolder;
import org.springframework.jdbc.support.KeyHolder;

/** One job's rows in the database. */
final class JobRows implements Storage {
    private final JdbcTemplate jdbc;
    private final Timers timers;
    private final Map<Class<?>, RowMapping<?>> mappings;
    private final String job;
    private final ExpertSettings settings;

    JobRows(
            JdbcTemplate jdbc,
            Timers timers,
            Map<Class<?>, RowMapping<?>> mappings,
            String job,
            ExpertSettings settings) {
        this.jdbc = jdbc;
        this.timers = timers;
        this.mappings = mappings;
        this.job = job;
        this.settings = settings;
    }

    @Override
    public <V> Map<Long, V> rows(Class<V> type, long parent, long first, long last) {
        RowMapping<V> mapping = mappingOf(type);
        List<String> keyColumns = mapping.keyColumns();
        String ownKey = keyColumns.get(keyColumns.size() - 1);
        String query = "select * from " + mapping.table() + " where " + String.join(" = ? and ", keyColumns);
        List<Object> values = key(mapping, parent, first);
        if (first != last) {
            values.add(last);
        }
        Map<Long, V> rows = new HashMap<>();
        RowCallbackHandler collect =
                results -> rows.put(results.getLong(ownKey), mapping.reader().apply(new StoredRow(results, settings)));
        jdbc.query(query + (first == last ? " = ?" : " between ? and ?"), collect, values.toArray());
        return rows;
    }

    @Override
    public List<Long> inFlight() {
        return jdbc.query(
                "select id from rearrangement where job = ? and state in ('STAGING', 'SWITCHING')",
                (row, index) -> row.getLong(1),
                job);
    }

    @Override
    public Optional<Instant> dueAt(TimerName timer) {
        return timers.dueAt(new Timer(ExpertJob.scope(job), timer.kind(), timer.holder()));
    }

    /** The database hands out an id only with a row, so this inserts a blank one, which saving the job fills in. */
    @Override
    public long newRearrangementId() {
        KeyHolder id = new GeneratedKeyHolder();
        JdbcClient.create(jdbc).sql("""
                        insert into rearrangement (job, cause, state, window_number, from_version, planning_micros,
                            figures, transitions, participants, settled)
                        values (?, '', '', 0, 0, 0, '', '', ?, 0)""").params(job, new byte[0]).update(id, "id");
        return requireNonNull(id.getKey()).longValue();
    }

    <V> void write(Table<V> table) {
        RowMapping<V> mapping = mappingOf(table.type());
        Map<List<Object>, Columns> stored = new LinkedHashMap<>();
        List<Object[]> deleted = new ArrayList<>();
        table.changes().forEach((own, row) -> {
            List<Object> key = key(mapping, table.parent(), own);
            row.ifPresentOrElse(
                    value -> stored.put(key, mapping.writer().apply(value)), () -> deleted.add(key.toArray()));
        });
        jdbc.batchUpdate("delete from " + mapping.table() + where(mapping.keyColumns()), deleted);
        if (!stored.isEmpty()) {
            upsert(mapping.table(), mapping.keyColumns(), stored);
        }
    }

    /** Updates the rows, and inserts those that were not there. The job's lock keeps other writers out between the two. */
    void upsert(String table, List<String> keyColumns, Map<List<Object>, Columns> byKey) {
        List<String> columns =
                new ArrayList<>(byKey.values().iterator().next().values().keySet());
        List<Object[]> rows = byKey.entrySet().stream()
                .map(row -> Stream.concat(row.getValue().values().values().stream(), row.getKey().stream())
                        .toArray())
                .toList();
        int[] updated = jdbc.batchUpdate(
                "update " + table + " set " + String.join(" = ?, ", columns) + " = ?" + where(keyColumns), rows);
        columns.addAll(keyColumns);
        jdbc.batchUpdate(
                "insert into " + table + " (" + String.join(", ", columns) + ") values (?"
                        + ", ?".repeat(columns.size() - 1) + ")",
                IntStream.range(0, rows.size())
                        .filter(index -> updated[index] == 0)
                        .mapToObj(rows::get)
                        .toList());
    }

    private static String where(List<String> keyColumns) {
        return " where " + String.join(" = ? and ", keyColumns) + " = ?";
    }

    private List<Object> key(RowMapping<?> mapping, long parent, long own) {
        List<Object> values = new ArrayList<>();
        for (String column :
                mapping.keyColumns().subList(0, mapping.keyColumns().size() - 1)) {
            values.add(column.equals("job") ? job : parent);
        }
        values.add(own);
        return values;
    }

    @SuppressWarnings("unchecked")
    private <V> RowMapping<V> mappingOf(Class<V> type) {
        return (RowMapping<V>) requireNonNull(mappings.get(type));
    }
}

package dev.ballast.experts.store;

import java.util.List;
import java.util.function.Function;

/**
 * How rows of one type are stored. A delivery declares one as a bean for each table of its own.
 *
 * @param keyColumns the primary key: `job` if the table has it, the parent's key if the rows have a parent, and last the row's own key
 * @param writer gives all the other columns
 */
public record RowMapping<V>(
        Class<V> type,
        String table,
        List<String> keyColumns,
        Function<StoredRow, V> reader,
        Function<V, Columns> writer) {}

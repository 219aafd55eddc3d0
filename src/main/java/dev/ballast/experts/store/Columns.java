package dev.ballast.experts.store;

import dev.ballast.experts.planner.DispatchTable;
import dev.ballast.experts.rules.Placement;
import dev.ballast.experts.rules.RankSet;
import dev.ballast.platform.store.Documents;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The values to write into a row, by column. */
public final class Columns {
    private final Map<String, @Nullable Object> values = new LinkedHashMap<>();

    public Columns set(String column, @Nullable Object value) {
        values.put(column, value);
        return this;
    }

    public Columns time(String column, @Nullable Instant at) {
        return set(column, at == null ? null : at.atOffset(ZoneOffset.UTC));
    }

    public Columns document(String column, Object value) {
        return set(column, Documents.write(value));
    }

    /** In the columns `ranks`, `nodes` and `dead_ranks`, each after the prefix. */
    Columns rankSet(String prefix, RankSet ranks) {
        return set(prefix + "ranks", ranks.shape().ranks())
                .set(prefix + "nodes", ranks.shape().nodes())
                .document(prefix + "dead_ranks", ranks.deadRanks());
    }

    public Columns placement(String prefix, Placement placement) {
        DispatchTable table = placement.table();
        return rankSet(prefix, placement.rankSet())
                .set(prefix + "placement", Matrices.pack(placement.experts()))
                .set(
                        prefix + "dispatch_table",
                        table == null
                                ? null
                                : Matrices.pack(Stream.of(table.slots())
                                        .flatMap(Stream::of)
                                        .toArray(int[][]::new)));
    }

    Map<String, @Nullable Object> values() {
        return values;
    }
}

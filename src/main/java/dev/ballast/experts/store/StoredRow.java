package dev.ballast.experts.store;

import static java.util.Objects.requireNonNull;

import dev.ballast.experts.planner.DispatchTable;
import dev.ballast.experts.rules.ExpertSettings;
import dev.ballast.experts.rules.Placement;
import dev.ballast.experts.rules.RankSet;
import dev.ballast.platform.store.Documents;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.Arrays;
import java.util.BitSet;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.UncategorizedSQLException;

/** Reads back what {@link Columns} wrote, from the present row of a query. */
public record StoredRow(ResultSet results, ExpertSettings settings) {
    public <T> @Nullable T optional(String column, Class<T> type) {
        try {
            return results.getObject(column, type);
        } catch (SQLException fault) {
            throw new UncategorizedSQLException("reading " + column, null, fault);
        }
    }

    public int integer(String column) {
        return requireNonNull(optional(column, Integer.class));
    }

    public long number(String column) {
        return requireNonNull(optional(column, Long.class));
    }

    public boolean flag(String column) {
        return requireNonNull(optional(column, Boolean.class));
    }

    public String text(String column) {
        return requireNonNull(optional(column, String.class));
    }

    public byte[] bytes(String column) {
        return requireNonNull(optional(column, byte[].class));
    }

    public BitSet bits(String column) {
        return BitSet.valueOf(bytes(column));
    }

    public Instant instant(String column) {
        return requireNonNull(optionalInstant(column));
    }

    public @Nullable Instant optionalInstant(String column) {
        OffsetDateTime at = optional(column, OffsetDateTime.class);
        return at == null ? null : at.toInstant();
    }

    public Placement placement(String prefix) {
        byte[] table = optional(prefix + "dispatch_table", byte[].class);
        int[][] experts = Matrices.unpackInts(bytes(prefix + "placement"));
        return new Placement(rankSet(prefix, experts[0].length), experts, table == null ? null : table(table));
    }

    /** It is stored with a row for each layer and expert. */
    private DispatchTable table(byte[] packed) {
        int[][] rows = Matrices.unpackInts(packed);
        int[][][] slots = new int[settings.layers()][][];
        Arrays.setAll(
                slots, layer -> Arrays.copyOfRange(rows, layer * settings.experts(), (layer + 1) * settings.experts()));
        return new DispatchTable(slots);
    }

    RankSet rankSet(String prefix, int slots) {
        int ranks = integer(prefix + "ranks");
        return new RankSet(
                settings.shapeOn(ranks, slots / ranks, integer(prefix + "nodes")),
                new TreeSet<>(Documents.readList(text(prefix + "dead_ranks"), Integer.class)));
    }
}

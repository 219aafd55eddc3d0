package dev.ballast.platform.store.move;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.ballast.platform.store.Schema;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Timestamp;
import java.time.OffsetDateTime;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.commons.codec.digest.DigestUtils;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.core.RowCallbackHandler;

/** One table on its way to another database. Rows are streamed, so its size does not matter. */
final class TableCopy {
    private static final int BATCH_ROWS = 1000;
    private static final int BATCH_BYTES = 8 << 20;

    /** Few, as a row may take megabytes. */
    private static final int FETCHED_ROWS = 32;

    record End(JdbcTemplate jdbc, Schema schema) {}

    /** The sum of the rows' hashes, which does not depend on their order. */
    private static final class Fingerprint {
        private BigInteger sum = BigInteger.ZERO;
        private long rows;
        private long mendedTexts;
    }

    private final String name;
    private final End source;
    private final End target;
    private final List<String> columns;
    private Fingerprint sent = new Fingerprint();

    TableCopy(String name, End source, End target) {
        this.name = name;
        this.source = source;
        this.target = target;
        this.columns = requireNonNull(source.schema().columns().get(name));
    }

    String name() {
        return name;
    }

    boolean targetIsEmpty() {
        return target.jdbc()
                .queryForList("select 1 from " + target.schema().quote(name) + " limit 1")
                .isEmpty();
    }

    void copy() {
        String insert = "insert into %s (%s) overriding system value values (?%s)"
                .formatted(target.schema().quote(name), columnsAt(target), ", ?".repeat(columns.size() - 1));
        target.jdbc().execute(insert, (PreparedStatement statement) -> {
            read(source, new RowCallbackHandler() {
                private long rows;
                private long bytes;

                @Override
                public void processRow(ResultSet row) throws SQLException {
                    for (int column = 1; column <= columns.size(); column++) {
                        Object value = storable(row.getObject(column));
                        statement.setObject(column, value);
                        bytes += bytesOf(value).length;
                    }
                    statement.addBatch();
                    if (++rows % BATCH_ROWS == 0 || bytes > BATCH_BYTES) {
                        statement.executeBatch();
                        bytes = 0;
                    }
                }
            });
            return statement.executeBatch();
        });
    }

    /** Reads both ends anew, and compares every value. */
    boolean hasArrived() {
        sent = fingerprint(source);
        Fingerprint arrived = fingerprint(target);
        return sent.rows == arrived.rows && sent.sum.equals(arrived.sum);
    }

    /** Known after {@link #hasArrived}. */
    long rows() {
        return sent.rows;
    }

    /** Known after {@link #hasArrived}. */
    long mendedTexts() {
        return sent.mendedTexts;
    }

    private Fingerprint fingerprint(End end) {
        Fingerprint all = new Fingerprint();
        MessageDigest digest = DigestUtils.getSha256Digest();
        read(end, row -> {
            for (int column = 1; column <= columns.size(); column++) {
                Object value = row.getObject(column);
                byte[] bytes = bytesOf(storable(value));
                digest.update(ByteBuffer.allocate(4)
                        .putInt(value == null ? -1 : bytes.length)
                        .array());
                digest.update(bytes);
                all.mendedTexts += value instanceof String text && text.contains("\0") ? 1 : 0;
            }
            all.sum = all.sum.add(new BigInteger(digest.digest()));
            all.rows++;
        });
        return all;
    }

    private void read(End end, RowCallbackHandler handler) {
        end.jdbc()
                .query(
                        "select " + columnsAt(end) + " from " + end.schema().quote(name),
                        statement -> statement.setFetchSize(FETCHED_ROWS),
                        handler);
    }

    private String columnsAt(End end) {
        return columns.stream().map(end.schema()::quote).collect(Collectors.joining(", "));
    }

    private static @Nullable Object storable(@Nullable Object value) {
        return value instanceof String text ? text.replace('\0', '\uFFFD') : value;
    }

    /** The same for a value from either driver. */
    private static byte[] bytesOf(@Nullable Object value) {
        if (value instanceof byte[] bytes) {
            return bytes;
        }
        Object plain = value instanceof Timestamp time
                ? time.toInstant()
                : value instanceof OffsetDateTime time ? time.toInstant() : value;
        return String.valueOf(plain).getBytes(UTF_8);
    }
}

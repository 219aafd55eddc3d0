package dev.ballast.platform.store.h2;

import static java.util.Objects.requireNonNull;

import dev.ballast.platform.store.Schema;
import java.io.IOException;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.springframework.jdbc.core.JdbcTemplate;

/** What the store that a restore replaces knows of the time since the backup, and must not be forgotten. */
final class Successor {
    /** For a restore with no readable store to replace. */
    static final Successor UNKNOWN = new Successor(Map.of(), Map.of(), Set.of(), Map.of());

    private final Map<String, Instant> jobsCreated;
    private final Map<String, Instant> jobsDeleted;
    private final Set<String> tokenHashes;
    private final Map<Schema.Counter, Long> nextNumbers;

    private record Token(String job, Instant jobCreated, long id, String hash) {}

    private Successor(
            Map<String, Instant> jobsCreated,
            Map<String, Instant> jobsDeleted,
            Set<String> tokenHashes,
            Map<Schema.Counter, Long> nextNumbers) {
        this.jobsCreated = jobsCreated;
        this.jobsDeleted = jobsDeleted;
        this.tokenHashes = tokenHashes;
        this.nextNumbers = nextNumbers;
    }

    /** Damage is the usual reason for a restore, so a store that cannot be read is no error. */
    static Successor in(DataFolder folder) {
        try (WorkingCopy copy = WorkingCopy.ofStoreIn(folder)) {
            JdbcTemplate jdbc = new JdbcTemplate(copy.open());
            return new Successor(
                    times(jdbc, "select name, created_at from job"),
                    times(
                            jdbc,
                            "select deleted_job, max(happened_at) from job_event where job is null group by deleted_job"),
                    new HashSet<>(jdbc.query("select hash from job_token", (row, number) -> row.getString(1))),
                    new Schema(jdbc).nextNumbers());
        } catch (IOException | SQLException | RuntimeException unreadable) {
            return UNKNOWN;
        }
    }

    /** Ends the backup's tokens and sign-ins that must not work again, and keeps ids from being given out twice. */
    Backups.Restored applyTo(JdbcTemplate restored) {
        Schema schema = new Schema(restored);
        schema.nextNumbers()
                .forEach((counter, next) ->
                        schema.continueAt(counter, Math.max(next, nextNumbers.getOrDefault(counter, next))));
        if (schema.columns().containsKey("sign_in")) {
            restored.update("delete from sign_in");
        }
        Map<String, List<Long>> ended = new TreeMap<>();
        Map<String, List<Long>> unchecked = new TreeMap<>();
        for (Token token : restored.query(
                "select j.name, j.created_at, t.id, t.hash from job_token t join job j on j.name = t.job order by t.id",
                (row, number) -> new Token(row.getString(1), instant(row, 2), row.getLong(3), row.getString(4)))) {
            if (!tokenHashes.contains(token.hash())) {
                boolean hasEnded = knowsTheJobOf(token);
                if (hasEnded) {
                    restored.update("delete from job_token where id = ?", token.id());
                }
                (hasEnded ? ended : unchecked)
                        .computeIfAbsent(token.job(), job -> new ArrayList<>())
                        .add(token.id());
            }
        }
        return new Backups.Restored(
                requireNonNull(restored.queryForObject("select count(*) from job", Integer.class)), ended, unchecked);
    }

    /** A store that never had the job, such as a new and empty one, says nothing of its tokens. */
    private boolean knowsTheJobOf(Token token) {
        return token.jobCreated().equals(jobsCreated.get(token.job()))
                || jobsDeleted.getOrDefault(token.job(), Instant.MIN).isAfter(token.jobCreated());
    }

    private static Map<String, Instant> times(JdbcTemplate jdbc, String query) {
        return jdbc.query(query, (row, number) -> Map.entry(row.getString(1), instant(row, 2))).stream()
                .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
    }

    private static Instant instant(ResultSet row, int column) throws SQLException {
        return row.getObject(column, OffsetDateTime.class).toInstant();
    }
}

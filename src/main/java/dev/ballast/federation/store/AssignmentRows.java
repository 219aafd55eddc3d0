package dev.ballast.federation.store;

import dev.ballast.federation.rules.Assignment;
import dev.ballast.federation.rules.AssignmentState;
import dev.ballast.federation.rules.TrainingResult;
import dev.ballast.platform.store.Documents;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Types;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.core.SqlParameterValue;
import org.springframework.stereotype.Component;

/** The table of assignments. */
@Component
public class AssignmentRows {
    private static final String COLUMNS =
            "round, client, state, iterations, exploited, reason, assigned_at, model, result, counted_in, staleness";
    private static final String SELECT =
            "select " + COLUMNS + " from federation_assignment where job = ? and round = ?";

    private final JdbcTemplate jdbc;

    AssignmentRows(JdbcTemplate jdbc) {
        this.jdbc = jdbc;
    }

    Optional<Assignment> find(String job, int round, String client) {
        return jdbc.query(SELECT + " and client = ?", AssignmentRows::read, job, round, client).stream()
                .findAny();
    }

    /** Found through the clients that train, whose index spares a scan. The outer join holds H2 to that order. */
    List<Assignment> training(String job) {
        return jdbc.query("""
                select a.* from federation_client c
                left join federation_assignment a on a.job = c.job and a.round = c.last_round and a.client = c.id
                where c.job = ? and c.state = 'TRAINING' and a.state = 'TRAINING'
                order by a.client
                """, AssignmentRows::read, job);
    }

    /** Those that counted in a round, by client and then by their own round, after the given pair. */
    public List<Assignment> countedIn(String job, int round, String afterClient, int afterRound, int limit) {
        return jdbc.query(
                "select " + COLUMNS + " from federation_assignment where job = ? and counted_in = ?"
                        + " and (client, round) > (?, ?) order by client, round limit ?",
                AssignmentRows::read,
                job,
                round,
                afterClient,
                afterRound,
                limit);
    }

    public List<Assignment> after(String job, int round, String client, int limit) {
        return jdbc.query(
                SELECT + " and client > ? order by job, round, client limit ?",
                AssignmentRows::read,
                job,
                round,
                client,
                limit);
    }

    /** Newest first. */
    public List<Assignment> failed(String job, int firstRound, int lastRound, int limit) {
        return jdbc.query(
                "select " + COLUMNS + " from federation_assignment where job = ? and round between ? and ?"
                        + " and state = 'FAILED' order by round desc, client limit ?",
                AssignmentRows::read,
                job,
                firstRound,
                lastRound,
                limit);
    }

    /** By round, the mean staleness of the results that counted in it. */
    public Map<Integer, Double> meanStaleness(String job, int firstRound, int lastRound) {
        Map<Integer, Double> means = new HashMap<>();
        jdbc.query(
                "select counted_in, sum(staleness), count(*) from federation_assignment"
                        + " where job = ? and counted_in between ? and ? group by counted_in",
                row -> {
                    means.put(row.getInt(1), row.getDouble(2) / row.getInt(3));
                },
                job,
                firstRound,
                lastRound);
        return means;
    }

    void insert(String job, List<Assignment> assignments) {
        jdbc.batchUpdate(
                "insert into federation_assignment (job, " + COLUMNS
                        + ") values (?, ?, ?, ?, ?, ?, ?, ?, ?, null, null, null)",
                assignments.stream()
                        .map(each -> new Object[] {
                            job,
                            each.round(),
                            each.client(),
                            each.state().name(),
                            each.iterationNum(),
                            each.exploited(),
                            each.reason(),
                            each.assignedAt().atOffset(ZoneOffset.UTC),
                            new SqlParameterValue(Types.VARCHAR, each.model())
                        })
                        .toList());
    }

    void update(String job, List<Assignment> assignments) {
        jdbc.batchUpdate(
                "update federation_assignment set state = ?, result = ?, counted_in = ?, staleness = ?"
                        + " where job = ? and round = ? and client = ?",
                assignments.stream()
                        .map(each -> new Object[] {
                            each.state().name(),
                            new SqlParameterValue(
                                    Types.VARCHAR, each.result() == null ? null : Documents.write(each.result())),
                            new SqlParameterValue(Types.INTEGER, each.countedIn()),
                            new SqlParameterValue(Types.INTEGER, each.staleness()),
                            job,
                            each.round(),
                            each.client()
                        })
                        .toList());
    }

    /** Spares work that is under way, or that counted in a later round. */
    void deleteUpTo(String job, int round) {
        jdbc.update(
                "delete from federation_assignment where job = ? and round <= ?"
                        + " and state <> 'TRAINING' and coalesce(counted_in, 0) <= ?",
                job,
                round,
                round);
    }

    private static Assignment read(ResultSet row, int number) throws SQLException {
        String result = row.getString("result");
        return new Assignment(
                row.getInt("round"),
                row.getString("client"),
                AssignmentState.valueOf(row.getString("state")),
                row.getInt("iterations"),
                row.getBoolean("exploited"),
                row.getString("reason"),
                row.getObject("assigned_at", OffsetDateTime.class).toInstant(),
                row.getString("model"),
                result == null ? null : Documents.read(result, TrainingResult.class),
                row.getObject("counted_in", Integer.class),
                row.getObject("staleness", Integer.class));
    }
}
